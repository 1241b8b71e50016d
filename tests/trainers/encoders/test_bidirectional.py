import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from trainers.encoders.bidirectional import Bidirectional, BidirectionalTransformer

LENGTHS = torch.tensor([3, 6, 1])
INPUTS = torch.randn(3, 6, 8, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("kind", ["lstm", "gru", "rnn"])
def test_stacked_layers_equal_torchs_on_packed_input(kind):
    ours = Bidirectional(kind, 8, 5, layers=2, dropout=0.5).eval()
    theirs = getattr(nn, kind.upper())(8, 5, 2, bidirectional=True, batch_first=True)
    theirs.load_state_dict(
        {
            name.replace("l0", f"l{depth}{suffix}"): weight
            for suffix, layers in (("", ours.onward), ("_reverse", ours.backward))
            for depth, layer in enumerate(layers)
            for name, weight in layer.layers[0].state_dict().items()
        }
    )
    packed = pack_padded_sequence(INPUTS, LENGTHS, batch_first=True, enforce_sorted=False)
    expected, _ = pad_packed_sequence(theirs(packed)[0], batch_first=True)
    is_token = torch.arange(6) < LENGTHS[:, None]
    torch.testing.assert_close(ours(INPUTS, LENGTHS)[is_token], expected[is_token])


def test_the_transformer_sees_order_and_later_tokens_but_no_padding():
    encoder = BidirectionalTransformer(8, 16, layers=2, heads=2, dropout=0.0).eval()

    def alone(inputs):
        return encoder(inputs[None], torch.tensor([len(inputs)]))[0]

    features = alone(INPUTS[0, :3])
    torch.testing.assert_close(encoder(INPUTS, LENGTHS)[0, :3], features)
    assert not torch.allclose(alone(INPUTS[0, :4])[0], features[0], atol=1e-4)
    assert not torch.allclose(alone(INPUTS[0, :3].flip(0)).flip(0), features, atol=1e-4)
