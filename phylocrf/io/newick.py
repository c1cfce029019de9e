"""Trees in Newick, NEXUS and PHAST `.mod` files."""

import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
lazy import dendropy

from phylocrf.data import checks
from phylocrf.data.errors import InputError
from phylocrf.data.tree import Tree
from phylocrf.io.files import FilePath, read_text

MOST_NODES = 20_000

_PHAST_TREE = re.compile(r"^\s*TREE:(.*)", re.MULTILINE)
_EMPTY_LAST_CHILD = re.compile(r",\s*\)")
_NEEDS_QUOTES = re.compile(r"[\s()\[\]{}':;,=\"\\]")


def read_tree(path: FilePath, rename: Callable[[str], str] = str) -> Tree:
    """Read the first tree in a file.

    :param path: A Newick, NEXUS or PHAST `.mod` file, compressed or not.
    :param rename: A function that is applied to every name.
    :return: The tree. A missing length is NaN, and a negative one is read as zero.
    :raises InputError: If the file cannot be read or holds no tree, if a leaf is repeated or has
        no name, or if there are over 20,000 nodes.
    """
    text = read_text(checks.file_path("the tree", path))
    if line := _PHAST_TREE.search(text):
        text = line[1]
    return parse_tree(text, rename, path)


def parse_tree(text: str, rename: Callable[[str], str] = str, path: FilePath = "tree") -> Tree:
    """Read the first tree in some text, such as "((a:0.1,b:0.2):0.05,c:0.3);".

    :param text: Newick or NEXUS.
    :param rename: A function that is applied to every name.
    :param path: What error messages call the text.
    :return: The tree. A missing length is NaN, and a negative one is read as zero.
    :raises InputError: If the text holds no tree, if a leaf is repeated or has no name, or if
        there are over 20,000 nodes.
    """
    text = checks.instance("text", text, str).strip()
    if not callable(rename):
        raise checks.refuse("rename", "a function from a name to a name", rename)
    if text.count("(") + text.count(",") > MOST_NODES:
        raise InputError(f"the tree is over the limit of {MOST_NODES:,} nodes", path)
    nodes = _parse_nodes(text, path)
    if _EMPTY_LAST_CHILD.search(text):  # dendropy drops it without a word.
        raise InputError("a leaf of the tree has no name", path)

    number = {id(node): index for index, node in enumerate(nodes)}
    labels = (node.taxon.label if node.taxon else node.label or "" for node in nodes)
    lengths = np.array([node.edge.length for node in nodes[:-1]] + [0.0], float)
    try:
        return Tree(
            names=tuple(map(rename, labels)),
            parent=np.array([number.get(id(node.parent_node), -1) for node in nodes]),
            lengths=np.maximum(lengths, 0),  # Distance methods write small negative lengths.
        )
    except InputError as error:
        raise InputError(str(error), path) from None


def _parse_nodes(text: str, path: FilePath) -> list[Any]:
    """dendropy's nodes, in post-order."""
    is_nexus = text[:6].upper() == "#NEXUS"
    # dendropy recurses at each level of the tree.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + 2 * text.count("(")))
    try:
        parsed = dendropy.Tree.get(
            data=text if is_nexus or ";" in text else f"{text};",
            schema="nexus" if is_nexus else "newick",
            preserve_underscores=True,
            case_sensitive_taxon_labels=True,
            taxon_namespace=dendropy.TaxonNamespace(is_case_sensitive=True),
            suppress_leaf_node_taxa=not is_nexus,
            extract_comment_metadata=False,
        )
    except Exception as error:  # dendropy reports bad text with many kinds of exception.
        problem = str(getattr(error, "message", error)).partition("\n")[0][:200]
        line = getattr(error, "line_num", None)
        raise InputError(f"not a Newick or NEXUS tree: {problem}", path, line) from None
    return list(parsed.postorder_node_iter())


def format_tree(tree: Tree) -> str:
    """Newick text, without a newline."""
    subtrees: dict[int, str] = {}
    for node, children in enumerate(tree.children):
        text = f"({','.join(subtrees.pop(child) for child in children)})" if children else ""
        text += _quoted(tree.names[node])
        if tree.parent[node] >= 0 and not np.isnan(tree.lengths[node]):
            text += f":{tree.lengths[node]:.10g}"
        subtrees[node] = text
    return subtrees[len(tree) - 1] + ";"


def _quoted(name: str) -> str:
    return "'" + name.replace("'", "''") + "'" if _NEEDS_QUOTES.search(name) else name
