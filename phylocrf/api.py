"""The public names. docs/api.md describes them."""

from phylocrf.crf.chain import Chain
from phylocrf.crf.chain_inference import ChainInference
from phylocrf.crf.potentials import Path, Potentials
from phylocrf.crf.segments import segment_decoder
from phylocrf.crf.semimarkov import SemiMarkov
from phylocrf.crf.semimarkov_inference import Inference
from phylocrf.crf.syntax import ChainSyntax
from phylocrf.data.candidates import Candidates
from phylocrf.data.errors import InputError, PhyloCRFError, TrainingError
from phylocrf.data.evidence import Evidence
from phylocrf.data.gene import Transcript
from phylocrf.data.genetic_code import GeneticCode
from phylocrf.data.grammar import Grammar, Signal, State
from phylocrf.data.region import Region
from phylocrf.data.tree import Tree
from phylocrf.data.window import Window
from phylocrf.features.base import Feature, FeatureContext, Parameter, Sample, Truth
from phylocrf.features.function import feature
from phylocrf.features.view import View
from phylocrf.genefinder.evaluation import Accuracy, Level
from phylocrf.genefinder.gene_crf import GeneCRF
from phylocrf.genefinder.model import Model
from phylocrf.genefinder.prediction.scoring import Score
from phylocrf.genefinder.utrs.evaluation import UtrAccuracy
from phylocrf.io.annotation import read_annotation
from phylocrf.io.genome import Genome
from phylocrf.io.newick import parse_tree, read_tree
from phylocrf.io.tracks import Segment
from phylocrf.learning.model import CRF
from phylocrf.learning.recipe import Recipe, bundled_recipes
from phylocrf.learning.schedule import Schedule
from phylocrf.learning.template import Template
from phylocrf.learning.tree_model import TreeModel
from phylocrf.phylo.columns import Columns
from phylocrf.phylo.potentials import Edges, TreePotentials
from phylocrf.phylo.pruning import Pruner, PruningGradient
from phylocrf.segmenter.conservation import Conservation
from phylocrf.segmenter.model import LabelModel
from phylocrf.sources.aligning.summary import AlignmentSummary, RelativeSummary
from phylocrf.sources.packing import open_alignment, pack
from phylocrf.studies.design import Variant
from phylocrf.studies.experiment import experiment
from phylocrf.studies.findings import Difference, Finding, Findings
from phylocrf.studies.inspection import Description, Inspection, inspect
from phylocrf.studies.locus import plot
from phylocrf.verbs.align import align
from phylocrf.verbs.annotate import annotate
from phylocrf.verbs.conservation import conservation
from phylocrf.verbs.evaluate import evaluate
from phylocrf.verbs.fit_tree import fit_tree
from phylocrf.verbs.load_model import load_model
from phylocrf.verbs.models import bundled_models
from phylocrf.verbs.predict import predict, predict_all
from phylocrf.verbs.read_evidence import EvidenceInterval, EvidenceIntervals, read_evidence
from phylocrf.verbs.results import GeneStream, Prediction, Segmentation
from phylocrf.verbs.score import Scores, Scoring, score, write_scores
from phylocrf.verbs.simulate import Simulation, simulate
from phylocrf.verbs.train import train

__all__ = [
    "CRF",
    "Accuracy",
    "AlignmentSummary",
    "Candidates",
    "Chain",
    "ChainInference",
    "ChainSyntax",
    "Columns",
    "Conservation",
    "Description",
    "Difference",
    "Edges",
    "Evidence",
    "EvidenceInterval",
    "EvidenceIntervals",
    "Feature",
    "FeatureContext",
    "Finding",
    "Findings",
    "GeneCRF",
    "GeneStream",
    "GeneticCode",
    "Genome",
    "Grammar",
    "Inference",
    "InputError",
    "Inspection",
    "LabelModel",
    "Level",
    "Model",
    "Parameter",
    "Path",
    "PhyloCRFError",
    "Potentials",
    "Prediction",
    "Pruner",
    "PruningGradient",
    "Recipe",
    "Region",
    "RelativeSummary",
    "Sample",
    "Schedule",
    "Score",
    "Scores",
    "Scoring",
    "Segment",
    "Segmentation",
    "SemiMarkov",
    "Signal",
    "Simulation",
    "State",
    "Template",
    "TrainingError",
    "Transcript",
    "Tree",
    "TreeModel",
    "TreePotentials",
    "Truth",
    "UtrAccuracy",
    "Variant",
    "View",
    "Window",
    "align",
    "annotate",
    "bundled_models",
    "bundled_recipes",
    "conservation",
    "evaluate",
    "experiment",
    "feature",
    "fit_tree",
    "inspect",
    "load_model",
    "open_alignment",
    "pack",
    "parse_tree",
    "plot",
    "predict",
    "predict_all",
    "read_annotation",
    "read_evidence",
    "read_tree",
    "score",
    "segment_decoder",
    "simulate",
    "train",
    "write_scores",
]
