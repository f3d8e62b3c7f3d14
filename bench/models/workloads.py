"""Steps of real model architectures, with random weights."""

from collections.abc import Callable

import timm
import torch
import torchvision
from card import Step
from torch import nn
from torch.nn import functional

BF16, FP16, FP32 = torch.bfloat16, torch.float16, torch.float32


def randn(*shape: int, dtype: torch.dtype = BF16) -> torch.Tensor:
    return torch.empty(*shape, device="cuda", dtype=dtype).normal_(std=0.02)


def inference(model: nn.Module, *shape: int, dtype: torch.dtype = BF16) -> Step:
    model, batch = model.to("cuda", dtype).eval(), 50 * randn(*shape, dtype=dtype)
    return lambda: model(batch)


def training(model: nn.Module, *shape: int) -> Step:
    model, batch = model.to("cuda", BF16), 50 * randn(*shape)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-6, fused=True, capturable=True)

    def step() -> None:
        with torch.enable_grad():
            optimiser.zero_grad()
            model(batch).float().square().mean().backward()
        optimiser.step()

    return step


def vision(name: str, batch: int, dtype: torch.dtype = BF16, channels_last: bool = True, side: int = 224) -> Step:
    layout = torch.channels_last if channels_last else torch.contiguous_format
    with torch.device("cuda"):
        model = timm.create_model(name).to(dtype).to(memory_format=layout).eval()
    images = (50 * randn(batch, 3, side, side, dtype=dtype)).to(memory_format=layout)
    return lambda: model(images)


def encoder(layers: int, width: int, heads: int) -> nn.Module:
    layer = nn.TransformerEncoderLayer(width, heads, 4 * width, 0.0, "gelu", batch_first=True, device="cuda")
    return nn.TransformerEncoder(layer, layers)


def decoder(layers: int, width: int, hidden: int, heads: int, kv_heads: int, batch: int, new: int, past: int) -> Step:
    """A language model of the Llama kind. It takes `new` tokens, after `past` ones that are in its cache."""
    head = width // heads
    shapes = ((width + 2 * kv_heads * head, width), (width, width), (2 * hidden, width), (width, hidden), (width,))
    weights = [[randn(*shape) for shape in shapes] for _ in range(layers)]
    caches = [(randn(batch, kv_heads, past, head), randn(batch, kv_heads, past, head)) for _ in range(layers)]
    tokens, vocabulary = randn(batch, new, width), randn(32000, width)

    def step() -> torch.Tensor:
        state = tokens
        for (mix, out, up, down, norm), (keys, values) in zip(weights, caches):
            mixed = functional.linear(functional.rms_norm(state, (width,), norm), mix)
            parts = mixed.split([width, kv_heads * head, kv_heads * head], -1)
            query, key, value = (part.view(batch, new, -1, head).transpose(1, 2) for part in parts)
            if past:
                keys[:, :, -new:], values[:, :, -new:] = key, value
                key, value = keys, values
            seen = functional.scaled_dot_product_attention(query, key, value, is_causal=not past, enable_gqa=True)
            state = state + functional.linear(seen.transpose(1, 2).reshape(batch, new, width), out)
            gate, lifted = functional.linear(functional.rms_norm(state, (width,), norm), up).chunk(2, -1)
            state = state + functional.linear(functional.silu(gate) * lifted, down)
        return functional.linear(state[:, -1], vocabulary).argmax(-1)

    return step


def convolutions(widths: list[int], resize: Callable[[], nn.Module]) -> nn.Module:
    """The stages of a diffusion model's U-Net or image decoder."""
    layers: list[nn.Module] = []
    for before, after in zip(widths, widths[1:]):
        for inputs in (before, after, after):
            layers += [nn.GroupNorm(32, inputs), nn.SiLU(), nn.Conv2d(inputs, after, 3, padding=1)]
        layers.append(resize())
    return nn.Sequential(*layers)


def recommender(batch: int) -> Step:
    tables = [randn(1_000_000, 64, dtype=FP32) for _ in range(12)]
    ids = torch.randint(0, 1_000_000, (len(tables), batch, 20), device="cuda")
    top = nn.Sequential(nn.Linear(144, 1024), nn.ReLU(), nn.Linear(1024, 512), nn.ReLU(), nn.Linear(512, 1)).cuda()

    def step() -> torch.Tensor:
        features = torch.stack([functional.embedding_bag(own, table) for own, table in zip(ids, tables)], 1)
        return top(torch.bmm(features, features.transpose(1, 2)).flatten(1)).sigmoid()

    return step


def experts(layers: int, count: int, tokens: int) -> Step:
    weights = [(randn(count, 2048, 2816), randn(count, 1408, 2048)) for _ in range(layers)]
    routed = randn(count, tokens, 2048)

    def step() -> torch.Tensor:
        state = routed
        for up, down in weights:
            gate, lifted = torch.bmm(state, up).chunk(2, -1)
            state = state + torch.bmm(functional.silu(gate) * lifted, down)
        return state

    return step


def plain_attention(length: int) -> Step:
    query, key, value = (randn(2, 12, length, 64, dtype=FP16) for _ in range(3))
    return lambda: [(query @ key.transpose(2, 3) / 8).softmax(-1) @ value for _ in range(4)]


def retrieval(rows: int, queries: int) -> Step:
    index, asked = randn(rows, 768, dtype=FP16), randn(queries, 768, dtype=FP16)
    return lambda: functional.linear(functional.normalize(asked), index).topk(10)


def spectrogram(clips: int) -> Step:
    sound, window = randn(clips, 480_000, dtype=FP32), torch.hann_window(400, device="cuda")
    filters = randn(80, 201, dtype=FP32).abs()
    return lambda: (filters @ torch.stft(sound, 400, 160, window=window, return_complex=True).abs().square()).log10()


def graph_network(nodes: int, edges: int) -> Step:
    features, weights = randn(nodes, 128, dtype=FP32), [randn(128, 128, dtype=FP32) for _ in range(3)]
    sources, targets = torch.randint(0, nodes, (2, edges), device="cuda")

    def step() -> torch.Tensor:
        state = features
        for weight in weights:
            state = (torch.zeros_like(state).index_add_(0, targets, state[sources]) @ weight).relu()
        return state

    return step


def speech_encoder() -> nn.Module:
    class ToTokens(nn.Module):
        def forward(self, channels: torch.Tensor) -> torch.Tensor:
            return channels.transpose(1, 2).contiguous()

    front = [nn.Conv1d(80, 768, 3, padding=1), nn.GELU(), nn.Conv1d(768, 768, 3, 2, 1), nn.GELU()]
    return nn.Sequential(*front, ToTokens(), encoder(12, 768, 12))


def streaming_add() -> Step:
    total, term = randn(1 << 28), randn(1 << 28)
    return lambda: total.add_(term, alpha=1e-3)


SETS: dict[str, dict[str, Callable[[], Step]]] = {
    "second": {
        "mobilenet-v3": lambda: vision("mobilenetv3_large_100", 64),
        "efficientnet-b0": lambda: vision("efficientnet_b0", 8, FP16, channels_last=False),
        "swin-t": lambda: vision("swin_tiny_patch4_window7_224", 8),
        "resnet18": lambda: vision("resnet18", 1, FP32, channels_last=False),
        "vgg16": lambda: vision("vgg16", 16, FP16),
        "unet": lambda: inference(convolutions([320, 320, 640, 1280], lambda: nn.AvgPool2d(2)), 2, 320, 64, 64),
        "lstm": lambda: inference(nn.LSTM(1024, 1024, 2), 48, 32, 1024, dtype=FP16),
        "recommender": lambda: recommender(4096),
        "train-encoder": lambda: training(encoder(4, 768, 12), 8, 512, 768),
        "decode-3b": lambda: decoder(8, 3072, 8192, 24, 8, 64, 1, 2048),
        "decode-7b": lambda: decoder(8, 4096, 11008, 32, 32, 1, 1, 512),
        "prefill-1b": lambda: decoder(8, 2048, 8192, 32, 8, 1, 384, 0),
        "experts": lambda: experts(4, 32, 48),
        "minilm": lambda: inference(encoder(6, 384, 12), 4, 128, 384, dtype=FP32),
        "attention": lambda: plain_attention(2048),
        "retrieval": lambda: retrieval(2_000_000, 16),
        "stream-add": streaming_add,
        "spectrogram": lambda: spectrogram(32),
    },
    "third": {
        "regnet-y": lambda: vision("regnety_032", 16, FP16),
        "inception-v3": lambda: vision("inception_v3", 8, FP32, channels_last=False, side=299),
        "mixer-b": lambda: vision("mixer_b16_224", 16),
        "deit-s": lambda: vision("deit_small_patch16_224", 64, FP16),
        "speech-encoder": lambda: inference(speech_encoder(), 2, 80, 3000, dtype=FP16),
        "image-decoder": lambda: inference(
            convolutions([512, 512, 256, 128], lambda: nn.Upsample(scale_factor=2)), 1, 512, 64, 64
        ),
        "decode-0.5b": lambda: decoder(12, 896, 4864, 14, 2, 8, 1, 2048),
        "decode-14b": lambda: decoder(6, 5120, 13824, 40, 8, 32, 1, 512),
        "train-resnet": lambda: training(timm.create_model("resnet34"), 16, 3, 224, 224),
        "graph-network": lambda: graph_network(100_000, 1_000_000),
    },
    "held-out": {
        "densenet121": lambda: vision("densenet121", 16, FP16),
        "wide-resnet50": lambda: vision("wide_resnet50_2", 8, FP32, channels_last=False),
        "vit-l": lambda: vision("vit_large_patch16_224", 4, FP16),
        "pvt-b2": lambda: vision("pvt_v2_b2", 16),
        "video": lambda: inference(torchvision.models.video.r3d_18(), 4, 3, 16, 112, 112, dtype=FP16),
        "reranker": lambda: inference(encoder(12, 1024, 16), 32, 96, 1024, dtype=FP16),
        "decode-70b": lambda: decoder(3, 8192, 28672, 64, 8, 4, 1, 4096),
        "decode-2b": lambda: decoder(10, 2304, 9216, 18, 6, 128, 1, 256),
        "prefill-4b": lambda: decoder(6, 2560, 9728, 20, 4, 2, 640, 0),
        "train-vit": lambda: training(timm.create_model("vit_small_patch16_224"), 32, 3, 224, 224),
    },
}
