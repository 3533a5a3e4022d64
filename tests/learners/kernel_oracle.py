"""Algorithm 11 on dense vectors, with every example kept and the norm summed afresh."""

import numpy as np


def similarity(recipe, x, z):
    if recipe.kernel == "gaussian":
        return np.exp(-((x[:, None] - z) ** 2).sum(axis=2) / (2 * recipe.width**2))
    return (1 + x @ z.T) ** recipe.degree if recipe.kernel == "polynomial" else x @ z.T


def naive_scores(recipe, vectors, labels):
    gram, size = similarity(recipe, vectors, vectors), len(labels)
    alpha, scores, intercept, shrinkage = np.zeros(size), np.zeros(size), 0.0, recipe.regularization
    for done, first in enumerate(range(0, size, 2)):
        pair = slice(first, first + 2)
        scores[pair] = gram[pair] @ alpha + intercept
        step = max(
            1 / (shrinkage * done + (1 / recipe.first_step if recipe.first_step else shrinkage)), recipe.least_step
        )
        losses = np.maximum(1 - labels[pair] * scores[pair], 0)
        pulls = (losses > 0) * (0.5 + recipe.variance_weight * (losses - losses[::-1])) * labels[pair]
        alpha *= 1 - step * shrinkage
        alpha[pair] += step * pulls
        intercept += recipe.intercept_step * pulls.sum()
        alpha /= max(1, np.sqrt(alpha @ gram @ alpha * shrinkage / 2))
    return scores
