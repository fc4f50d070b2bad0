"""Trees, their embeddings in Euclidean space, and how to compare two such shapes.

A tree is given as heads: the parent of node i is node heads[i] - 1, and a head of 0 marks the root.
"""

from collections.abc import Sequence

import numpy as np

type Seed = int | np.random.Generator


def ancestry(heads: Sequence[int]) -> np.ndarray:
    """A mask [node, node] of whether the column lies on the row's path to the root, both ends included."""
    parents = np.asarray(heads, dtype=int) - 1
    if parents.ndim != 1 or (parents == -1).sum() != 1:
        raise ValueError(f"A tree has one root (a head of 0), but these heads have {(parents == -1).sum()}.")
    if parents.min() < -1 or parents.max() >= len(parents):
        raise ValueError(f"Heads must lie between 0 and {len(parents)}, the number of nodes.")
    on_path = np.zeros((len(parents), len(parents)), dtype=bool)
    nodes = above = np.arange(len(parents))
    for _ in parents:
        on_path[nodes, above] = True
        climbing = parents[above] >= 0
        nodes, above = nodes[climbing], parents[above][climbing]
        if not len(nodes):
            return on_path
    raise ValueError("The heads form a cycle, so they are not a tree. Count them from 1, with 0 for the root.")


def tree_depths(heads: Sequence[int]) -> np.ndarray:
    """The depth [node] of each node: the number of edges up to the root."""
    return ancestry(heads).sum(axis=1) - 1


def tree_distances(heads: Sequence[int]) -> np.ndarray:
    """The number of edges between each two nodes.

    Parameters
    ----------
    heads : sequence of int [node]
        Each node's parent, counted from 1. The root's is 0.

    Returns
    -------
    int array [node, node]

    Examples
    --------
    >>> tree_distances([2, 0, 2]).tolist()
    [[0, 1, 2], [1, 0, 1], [2, 1, 0]]
    """
    on_path = ancestry(heads).astype(float)
    lengths = on_path.sum(axis=1)
    return (lengths[:, None] + lengths - 2 * on_path @ on_path.T).astype(int)


def squared_distances(points: np.ndarray) -> np.ndarray:
    """The squared Euclidean distances [point, point] between `points` [point, dim]."""
    from scipy.spatial.distance import pdist, squareform

    return squareform(pdist(points, "sqeuclidean"))


def spanning_tree(distances: np.ndarray, *, root: int = 0) -> list[int]:
    """The heads of the minimum spanning tree.

    Parameters
    ----------
    distances : array [node, node]
    root : int
        The node, counted from 0, that is to be the root.

    Examples
    --------
    >>> spanning_tree(squared_distances(canonical_embedding([2, 0, 2])), root=1)
    [2, 0, 2]
    """
    from scipy.sparse import csgraph

    # scipy reads a zero as no edge; adding 1 to every edge leaves the best tree the same.
    tree = csgraph.minimum_spanning_tree(np.asarray(distances, dtype=float) + 1)
    _, parents = csgraph.breadth_first_order(tree, root, directed=False)
    return np.maximum(parents + 1, 0).tolist()


def canonical_embedding(heads: Sequence[int]) -> np.ndarray:
    """Points [node, node - 1] for `heads` [node]: every edge is a unit step along an axis of its own (Theorem 1)."""
    return np.delete(ancestry(heads), list(heads).index(0), axis=1).astype(float)


def random_branch_embedding(heads: Sequence[int], *, dim: int, seed: Seed = 0) -> np.ndarray:
    """Points [node, dim] for `heads` [node]: every edge is a step drawn from N(0, I / dim) (Definition 2)."""
    return canonical_embedding(heads) @ random_embedding(len(heads) - 1, dim=dim, seed=seed)


def random_embedding(nodes: int, *, dim: int, seed: Seed = 0) -> np.ndarray:
    """Points [node, dim] drawn independently from N(0, I / dim): a baseline that ignores the tree."""
    if dim < 1:
        raise ValueError(f"dim must be at least 1, not {dim}.")
    return np.random.default_rng(seed).normal(scale=dim**-0.5, size=(nodes, dim))


def power_embedding(distances: np.ndarray, p: float) -> np.ndarray:
    """Points whose Euclidean distances, raised to a power, are the given ones.

    Parameters
    ----------
    distances : array [node, node]
    p : float
        The power. Every tree has such points for p of 2 or more. If there are none, a ValueError is raised.

    Returns
    -------
    array [node, node - 1]
        Centred, with the widest axis first.
    """
    if not p > 0:
        raise ValueError(f"p must be positive, not {p}.")
    gram = -0.5 * np.asarray(distances, dtype=float) ** (2 / p)
    eigenvalues, axes = np.linalg.eigh(gram - gram.mean(axis=0) - gram.mean(axis=1, keepdims=True) + gram.mean())
    if eigenvalues.min() < -1e-10 * eigenvalues.max():
        raise ValueError(f"These distances have no power-{p:g} embedding. Try a larger p.")
    return (axes * np.sqrt(eigenvalues.clip(min=0)))[:, :0:-1]


def principal_components(points: np.ndarray, *, dim: int = 2) -> np.ndarray:
    """Project `points` [point, any] on their first `dim` principal components. Missing ones are padded with zeros."""
    left, lengths, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    kept = (left * lengths)[:, :dim]
    return np.pad(kept, [(0, 0), (0, dim - kept.shape[1])])


def align(points: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Centre `points` [point, dim], and rotate or mirror them to lie as close as possible to `reference`."""
    from scipy import linalg

    centred = points - points.mean(axis=0)
    return centred @ linalg.orthogonal_procrustes(centred, reference - reference.mean(axis=0))[0]


def procrustes_distance(first: np.ndarray, second: np.ndarray, *, dim: int | None = None) -> float:
    """The Procrustes distance between two shapes, from 0 (alike) to 1, ignoring position, scale and rotation.

    Parameters
    ----------
    first, second : array [point, any]
        The same points, in the same order.
    dim : int, optional
        Compare only this many of each shape's principal components.
    """
    from scipy import spatial

    shapes = [principal_components(points, dim=dim or len(first)) for points in (first, second)]
    return float(spatial.procrustes(*shapes)[2])
