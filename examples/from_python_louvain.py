"""For a python-louvain user: python examples/from_python_louvain.py EDGES.csv"""

import sys

import clustergym
from clustergym.graphs import louvain, modularity, read_graph

graph = read_graph(sys.argv[1])  # or any networkx graph
found = clustergym.cluster(graph, resolution=1.0, seed=0)

partition = found.to_dict()  # was community.best_partition(graph, random_state=0)
score = modularity(graph, partition)  # was community.modularity(partition, graph)
finest = dict(
    zip(found.nodes, found.levels[0].tolist(), strict=True)
)  # was partition_at_level(dendrogram, 0)

print(f"clustergym {score:.4f}, Louvain {louvain(graph).modularity:.4f}")
print(f"{found.n_communities} communities, made of {len(set(finest.values()))} small groups")
for members in sorted(found.communities(), key=len, reverse=True)[:3]:
    print(len(members), "members:", ", ".join(sorted(map(str, members))[:4]))
