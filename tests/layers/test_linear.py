import pytest
import torch
import torch.nn.functional as F

from mmvitpose.layers import linear


@pytest.mark.parametrize("shape", [(3, 40, 24), (2, 5, 13, 24), (70, 24), (0, 9, 24), (3, 24)])
def test_the_convolution_gives_a_linear_layers_values_and_gradients(shape, monkeypatch):
    monkeypatch.setattr(linear, "CONVOLUTION_IS_FASTER", True)
    layer, values = linear.Linear(24, 7), torch.randn(shape, requires_grad=True)
    results = [
        (own, *torch.autograd.grad(own.sin().sum(), [values, *layer.parameters()]))
        for own in (layer(values), F.linear(values, layer.weight, layer.bias))
    ]
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
