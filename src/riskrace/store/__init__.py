"""What is kept on disk: checkpoints, the inbox and model files."""
