"""The two papers' methods as scikit-learn estimators: KPCA, LVQ and LS-SVM."""
