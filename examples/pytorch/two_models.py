"""From two models and two p99 targets to two streams that keep them. `serve["search"]()` then answers one request."""

import torch
from coremask import plan
from coremask.torch import capture, device, measure, streams
from torchvision.models import resnet50, vit_b_16

torch.set_grad_enabled(False)
images = torch.randn(16, 3, 224, 224).cuda().half()
resnet, vit = resnet50().cuda().half().eval(), vit_b_16().cuda().half().eval()
steps = {"search": lambda: resnet(images), "tags": lambda: vit(images)}
search = measure(steps["search"], "search", rate=50, target="30ms", graph=True)
tags = measure(steps["tags"], "tags", rate=25, target="60ms", graph=True)
slices = plan({"device": device(), "tenants": [search, tags]})
serve = {name: capture(steps[name], stream) for name, stream in streams(slices).items()}
