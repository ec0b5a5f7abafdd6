"""Predict a customer's plan from its neighbours, in a scikit-learn pipeline with a grid search.

It needs the extra `sklearn`. Run: python examples/sklearn_pipeline.py
"""

from sample_data import customers
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from polars_gower.sklearn import GowerImputer, GowerNeighborsTransformer

known, new = customers(3_000), customers(1_000, seed=1)
features = ["signed_up", "seats", "monthly_spend", "region", "auto_renews"]

# Each fold learns its own ranges and donors. The graph holds 26 distances a row, and no matrix.
pipeline = Pipeline(
    [
        ("fill", GowerImputer()),
        ("graph", GowerNeighborsTransformer(n_neighbors=25)),
        ("vote", KNeighborsClassifier(metric="precomputed")),
    ]
)
grid = {"graph__weights": [None, {"region": 0}], "vote__n_neighbors": [1, 5, 25]}
search = GridSearchCV(pipeline, grid, cv=3).fit(known[features], known["plan"])

print("Best settings:", search.best_params_)
print(f"Accuracy on new customers: {search.score(new[features], new['plan']):.3f}")
