"""A fleet's model: estimators on several views of the features, and the range of each class."""
