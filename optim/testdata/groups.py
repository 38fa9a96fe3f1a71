"""Prints groups.json: the weights after each step of PyTorch's AdamW, with groups, clipping and a schedule."""

import json

import torch
from transformers import get_scheduler

runs = {}
for curve in ["linear", "cosine", "constant_with_warmup"]:
    body, bias, head = (torch.tensor([1.0 + i, -0.5], requires_grad=True) for i in range(3))
    adamw = torch.optim.AdamW(
        [{"params": [body]}, {"params": [bias], "weight_decay": 0}, {"params": [head], "lr": 0.3, "weight_decay": 0.4}],
        lr=0.05,
        weight_decay=0.2,
    )
    schedule = get_scheduler(curve, adamw, num_warmup_steps=3, num_training_steps=10)
    steps = []
    for _ in range(10):
        adamw.zero_grad()
        (body * head + bias).square().sum().backward()
        torch.nn.utils.clip_grad_norm_([body, bias, head], 8)
        adamw.step()
        schedule.step()
        steps.append([round(x, 7) for x in torch.cat([body, bias, head]).tolist()])
    runs[curve] = steps
print(json.dumps(runs))
