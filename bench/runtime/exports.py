"""Export one real model with PyTorch into a folder, in the form that workloads.py gives: `exports.py NAME FOLDER`.

The language and speech models and ResNet have their published weights. The others have drawn ones.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torchvision
import transformers
from workloads import Array, normal, write_inputs

# A model, the part of its result that is wanted, and its inputs.
Export = tuple[Any, Callable[..., Any], dict[str, Array]]


def text(length: int = 128) -> dict[str, Array]:
    tokens = np.random.RandomState(1).randint(1000, 20000, (1, length)).astype(np.int64)
    return {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}


def image(size: int = 224) -> dict[str, Array]:
    return {"image": normal("image", (1, 3, size, size))}


def distilbert() -> Export:
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
    return model, lambda ids, mask: model(ids, mask).logits, text()


def distilgpt2() -> Export:
    """The logits of the token that follows a prompt."""
    model = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
    return model, lambda ids, mask: model(ids, attention_mask=mask, use_cache=False).logits[:, -1], text()


def t5_encoder() -> Export:
    model = transformers.T5EncoderModel.from_pretrained("google-t5/t5-small")
    return model, lambda ids, mask: model(ids, mask).last_hidden_state, text()


def whisper_encoder() -> Export:
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    return model, lambda mel: model(mel).last_hidden_state, {"mel": normal("mel", (1, 80, 3000), 0.5)}


def vit() -> Export:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return model, lambda pixels: model(pixels).logits, image()


def resnet18_trained() -> Export:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    return model, model.forward, image()


def convnext() -> Export:
    model = timm.create_model("convnext_nano", ls_init_value=0.5)
    return model, model.forward, image()


def deeplab() -> Export:
    model = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)
    for _ in range(30):  # until its normalizations have the statistics of its activations
        model.train()(torch.randn(2, 3, 96, 96))
    return model, lambda pixels: model(pixels)["out"], image(256)


def lstm_tagger() -> Export:
    nn = torch.nn
    layers = nn.ModuleList([nn.Embedding(20000, 128), nn.LSTM(128, 256, 2, bidirectional=True), nn.Linear(512, 17)])
    words = {"ids": text(64)["input_ids"].T.copy()}
    return layers, lambda ids: layers[2](layers[1](layers[0](ids))[0]).log_softmax(-1), words


MODELS = (distilbert, distilgpt2, t5_encoder, whisper_encoder, vit, resnet18_trained, convnext, deeplab, lstm_tagger)


def write(name: str, folder: Path) -> None:
    torch.manual_seed(0)
    with torch.no_grad():
        model, forward, feeds = next(make for make in MODELS if make.__name__ == name)()
        whole = torch.nn.Sequential(model.float())
        whole.forward = forward
        inputs = tuple(map(torch.from_numpy, feeds.values()))
        torch.onnx.export(whole.eval(), inputs, folder / "model.onnx", input_names=list(feeds), dynamo=False)
    write_inputs(feeds, folder)


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
