"""Hand the distances to scikit-learn and kmedoids, and a merge history to SciPy.

Run: pip install scikit-learn kmedoids; python examples/other_libraries.py
"""

import kmedoids
from sample_data import customers
from scipy.cluster import hierarchy
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score, silhouette_score

import polars_gower  # noqa: F401 (adds .gower to Polars frames)

df = customers(500).drop("customer", "region")
square = df.gower.matrix()

dense = DBSCAN(eps=0.08, min_samples=10, metric="precomputed").fit_predict(square)
print(f"DBSCAN: {dense.max() + 1} clusters, {(dense < 0).sum()} rows of noise")

medoids = kmedoids.fasterpam(square, 3, random_state=0, n_cpu=1)
print("k-medoids:", df[medoids.medoids], sep="\n")
print(f"Its silhouette: {silhouette_score(square, medoids.labels, metric='precomputed'):.3f}")

history = df.gower.cluster(method="average")
linkage = history.select("left", "right", "height", "size").to_numpy()
correlation, _ = hierarchy.cophenet(linkage, df.gower.matrix(condensed=True))
print(f"Cophenetic correlation: {correlation:.3f}")

theirs = hierarchy.fcluster(linkage, 3, criterion="maxclust")
ours = df.gower.with_clusters(k=3, history=history)["cluster"]
print(f"Agreement of SciPy's cut with ours: {adjusted_rand_score(theirs, ours):.3f}")
