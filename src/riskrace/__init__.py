"""Online learners beside a spam filter, with risk bounds that hold however often they are read."""
