import pytest
import torch

import daydream
from daydream import DaydreamError
from daydream.model.board.blocking import Blocking
from daydream.model.board.pairs import score_pairs_in_torch
from daydream.model.board.rays import scan_rays_by_doubling
from daydream.model.devices import choose_device, convolution_format, trains_in_bfloat16
from daydream.model.layers.recurrence import chunked_scan
from daydream.settings.loading import load_config
from daydream.training.objectives.board import BoardObjective
from daydream.training.optimizer import Optimizer
from daydream.util.seeds import stream


@pytest.fixture
def machine(monkeypatch):
    """Pretend to have a CUDA card of this capability, or MPS, under torch's default wheel."""

    def pretend(cuda=None, mps=False):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda is not None)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: int(cuda is not None))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: cuda)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90", "sm_120", "compute_120"])
        monkeypatch.setattr(
            torch.cuda,
            "is_bf16_supported",
            lambda including_emulation=True: including_emulation or cuda >= (8, 0),
        )
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    return pretend


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"),
    [((9, 0), True, "cuda"), (None, True, "mps"), (None, False, "cpu"), ((6, 1), False, "cpu")],
)
def test_auto_takes_the_best_device_that_works(machine, cuda, mps, chosen):
    machine(cuda, mps)
    assert choose_device("auto", "training.device").type == chosen


@pytest.mark.parametrize(
    ("cuda", "wanted", "cause"),
    [
        (None, "cuda", "finds none"),
        (None, "mps", "finds none"),
        ((9, 0), "cuda:1", "finds none"),
        ((6, 1), "cuda", "sm_61.*needs sm_75"),
        (None, "gpu", "Set it to cpu, cuda"),
    ],
)
def test_a_device_that_cannot_work_is_refused_with_the_cause(machine, cuda, wanted, cause):
    machine(cuda)
    with pytest.raises(DaydreamError, match=f"training.device is.*{cause}"):
        choose_device(wanted, "training.device")


@pytest.mark.parametrize(("cuda", "half"), [((7, 5), False), ((8, 0), True)])
def test_bfloat16_is_never_emulated(machine, cuda, half):
    machine(cuda)
    assert trains_in_bfloat16(torch.device("cuda")) == half
    assert not trains_in_bfloat16(torch.device("cpu"))


def test_mps_is_spared_channels_last():
    assert convolution_format(torch.device("mps")) == torch.contiguous_format


def test_only_the_gpu_preset_leaves_the_cpu_unasked():
    tiers = load_config().tiers
    assert [name for name, tier in tiers.items() if tier.training.device != "cpu"] == ["grand-gpu"]
    assert {tier.alphazero.device for tier in tiers.values()} == {"cpu"}


def test_loading_onto_a_missing_device_says_so(built, machine):
    folder = built("micro") / "model"
    machine()
    with pytest.raises(DaydreamError, match="finds none"):
        daydream.load(folder, device="cuda")


@pytest.mark.parametrize("half", [False, True], ids=["float32", "bfloat16"])
def test_a_gpus_operations_give_the_cpus_loss_and_gradient(built, tiny, monkeypatch, tmp_path, half):
    folder = built("micro")
    dreamer = daydream.load(folder)
    network = dreamer.network
    objective = BoardObjective(
        network, folder / "corpus.parquet", dreamer.rules, tiny.tier("micro").training, tmp_path
    )
    batch = objective.batch(128, stream(0, "test"))

    def measure(half):
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            loss = sum(objective.loss_terms(batch, stream(0, "test")).values())
        gradients = torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
        return loss.item(), torch.cat([gradient.flatten() for gradient in gradients])

    def scan_in_float32(*arguments):
        with torch.autocast("cpu", enabled=False):
            return chunked_scan(*(tensor.float() for tensor in arguments[:-1]), arguments[-1])

    loss, gradient = measure(False)
    monkeypatch.setattr("daydream.model.layers.trunk.scan", scan_in_float32)
    monkeypatch.setattr("daydream.model.board.rays.scan_rays", scan_rays_by_doubling)
    monkeypatch.setattr("daydream.model.board.sight.score_pairs", score_pairs_in_torch)
    monkeypatch.setattr(Blocking, "forward", Blocking.in_torch)
    gpus_loss, gpus_gradient = measure(half)
    assert gpus_loss == pytest.approx(loss, rel=0.03 if half else 1e-4)
    assert torch.cosine_similarity(gpus_gradient, gradient, 0) > (0.95 if half else 0.9999)


def test_a_step_needs_no_foreach_kernels_which_mps_lacks(built, tiny, monkeypatch):
    monkeypatch.setattr("torch.nn.utils.clip_grad._has_foreach_support", lambda *_: False)
    monkeypatch.setattr("torch.nn.utils.clip_grad._device_has_foreach_support", lambda *_: False)
    network = daydream.load(built("micro")).network.requires_grad_()
    optimizer = Optimizer(network, tiny.tier("micro").training)
    for parameter in network.parameters():
        parameter.grad = torch.ones_like(parameter)
    optimizer.step(1)
    assert sum(parameter.grad.square().sum() for parameter in network.parameters()) == pytest.approx(
        1, rel=1e-3
    )
