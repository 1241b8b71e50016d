import pytest
import torch
from torch import nn

from trainers.encoders import FeedForward, Recurrent, SequenceDropout, Transformer

ENCODERS = {
    "lstm": lambda: Recurrent("lstm", 8, 6, 2, 0.5, 0.5),
    "gru": lambda: Recurrent("gru", 8, 6, 2, 0.5, 0.5),
    "rnn": lambda: Recurrent("rnn", 8, 6, 2, 0.5, 0.5),
    "nnlm": lambda: FeedForward(8, 6, context=3),
    "bigram": lambda: FeedForward(8, 6, context=1),
    "transformer": lambda: Transformer(8, 16, layers=2, heads=2, context=4, dropout=0.5),
}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def fresh(encoder):
    return [torch.zeros(3, *shape) for shape in encoder.state_shapes()]


@pytest.mark.parametrize("name", ENCODERS)
@pytest.mark.parametrize("steps", [1, 2, 5])
def test_reading_in_pieces_equals_reading_whole(name, steps):
    encoder, inputs = ENCODERS[name]().eval(), torch.randn(3, 12, 8)
    whole, _ = encoder(inputs, fresh(encoder))
    state, pieces = fresh(encoder), []
    for piece in inputs.split(steps, dim=1):
        outputs, state = encoder(piece, state)
        pieces.append(outputs)
    assert whole.shape == (3, 12, encoder.output_size)
    torch.testing.assert_close(torch.cat(pieces, dim=1), whole)


@pytest.mark.parametrize(("name", "reach"), [("nnlm", 3), ("transformer", 7), ("gru", 10)])
def test_an_input_affects_only_its_lane_and_the_steps_in_reach(name, reach):
    encoder, inputs = ENCODERS[name]().eval(), torch.randn(3, 12, 8)
    changed = inputs.clone()
    changed[1, 2] = torch.randn(8)
    before, after = (encoder(each, fresh(encoder))[0] for each in (inputs, changed))
    assert (before != after).any(dim=2).nonzero().tolist() == [[1, 2 + n] for n in range(reach)]


@pytest.mark.parametrize(("name", "kind"), [("lstm", nn.LSTM), ("gru", nn.GRU), ("rnn", nn.RNN)])
def test_stacked_layers_equal_torchs(name, kind):
    encoder, inputs = ENCODERS[name]().eval(), torch.randn(3, 5, 8)
    reference = kind(8, 6, 2, batch_first=True)
    nn.utils.vector_to_parameters(
        nn.utils.parameters_to_vector(encoder.parameters()), reference.parameters()
    )
    torch.testing.assert_close(encoder(inputs, fresh(encoder))[0], reference(inputs)[0])


def test_weight_dropout_trains_only_the_kept_weights_and_leaves_no_trace():
    encoder, inputs = Recurrent("lstm", 8, 16, weight_dropout=0.5), torch.randn(3, 5, 8)
    before = encoder.eval()(inputs, fresh(encoder))[0]
    encoder.train()(inputs, fresh(encoder))[0].sum().backward()
    assert 0.4 < (encoder.layers[0].weight_hh_l0.grad == 0).float().mean() < 0.6
    torch.testing.assert_close(encoder.eval()(inputs, fresh(encoder))[0], before)


def test_dropout_holds_its_mask_along_a_lane_and_keeps_the_mean():
    outputs = SequenceDropout(0.25)(torch.ones(50, 3, 200))
    assert torch.equal(outputs[:, 0], outputs[:, 2])
    assert outputs.mean() == pytest.approx(1, abs=0.03)
    assert (outputs == 0).float().mean() == pytest.approx(0.25, abs=0.02)
