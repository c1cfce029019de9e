"""A real scheduler and two worker processes, on the loopback address."""

import os
import signal

import numpy as np
import pytest
from distributed import Client, Event, LocalCluster
from distributed.diagnostics.plugin import WorkerPlugin

import phylocrf
from phylocrf.parallel import Cluster
from tests.helpers import QUICK, TARGET, TREE


class DieAfterSomeWindows(WorkerPlugin):
    """The first worker to finish three windows is killed, with results that nobody has fetched."""

    def __init__(self, marker):
        self.marker, self.done = marker, 0

    def transition(self, key, start, finish, **_):
        self.done += str(key).startswith("decode") and (start, finish) == ("executing", "memory")
        if self.done == 3:
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=60
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="module")
def store(simulated, tmp_path_factory):
    phylocrf.pack(simulated.alignment, path := tmp_path_factory.mktemp("packed") / "store")
    return path


def test_killing_a_worker_changes_nothing(model, store, scheduler, tmp_path):
    with Client(scheduler) as client:
        client.register_plugin(DieAfterSomeWindows(tmp_path / "killed"))
        found = phylocrf.predict(model, alignment=store, window=10_000, scheduler=scheduler)
    assert (tmp_path / "killed").exists()
    assert found == phylocrf.predict(model, alignment=store, window=10_000)


def test_training_conservation_and_experiments_run_on_it(simulated, store, scheduler, tmp_path):
    data = {"alignment": store, "tree": TREE, "target": TARGET, "regions": "seq1:1-30000"}
    posteriors = [
        next(phylocrf.conservation(**data, scheduler=own).posteriors())[1]
        for own in (None, scheduler)
    ]
    np.testing.assert_array_equal(*posteriors)
    data["annotation"], recipe = simulated.truth[TARGET], QUICK.with_training(least_steps=3)
    local, remote = (
        phylocrf.train(**data, recipe=recipe, force=True, scheduler=own).crf.weights
        for own in (None, scheduler)
    )
    np.testing.assert_allclose(local["kmers"]["order3"], remote["kmers"]["order3"], atol=1e-7)
    findings = phylocrf.experiment(
        tmp_path,
        **data,
        test_regions="seq2",
        recipe=["phylo-hmm"],
        subset={"alone": []},
        scheduler=scheduler,
    )
    assert [row.variant.name for row in findings.rows] == ["all", "alone"]


def test_aligning_and_annotating_run_on_it(simulated, scheduler, tmp_path):
    genomes = {
        "genome": simulated.genomes[TARGET],
        "relatives": [simulated.genomes["Zardabiliae_111"]],
    }
    local = phylocrf.align(tmp_path / "local.zarr", **genomes)
    remote = phylocrf.align(tmp_path / "remote.zarr", **genomes, scheduler=scheduler)
    assert remote.relatives == local.relatives
    options = {"start_from": "zymoseptoria", "utrs": True, "isoforms": True}
    here, _ = phylocrf.annotate(alignment=tmp_path / "local.zarr", **options)
    there, _ = phylocrf.annotate(alignment=tmp_path / "remote.zarr", **options, scheduler=scheduler)
    assert [(gene, gene.utrs) for gene in there] == [(gene, gene.utrs) for gene in here] != []


def test_a_cluster_needs_a_packed_store(model, simulated, scheduler):
    with pytest.raises(phylocrf.InputError, match="phylocrf pack"):
        phylocrf.predict(model, alignment=simulated.alignment, scheduler=scheduler)


def test_workers_that_join_late_are_all_used():
    thread_count = 12  # more than the jobs that an empty cluster is sent ahead

    def meet_the_others(job):
        events = [Event(f"started {other}") for other in range(thread_count)]
        events[job].set()
        return all(event.wait(timeout=30) for event in events)

    with (
        LocalCluster(
            n_workers=0,
            threads_per_worker=thread_count,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=60,
        ) as cluster,
        Cluster(Client(cluster, set_as_default=False)) as workers,
    ):
        cluster.scale(1)
        assert all(workers.map(meet_the_others, range(thread_count)))
