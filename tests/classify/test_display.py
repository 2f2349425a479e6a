"""The table of layers, and the plot of the learning curves."""

import xml.etree.ElementTree as ET

import pandas as pd
import pytest
from support import noisy_topics

import lexarray as lx

TEXTS, LABELS = noisy_topics(60, 2, 1)


@pytest.fixture(scope="module")
def network():
    return lx.Classifier("gru", dim=3, units=2, layers=2, epochs=3, validation=0.2).fit(TEXTS, LABELS)


def test_the_summary_is_a_string_that_displays_as_a_table(network):
    summary = network.summary()
    rows = [[cell.text for cell in row] for row in ET.fromstring(summary._repr_html_()).iter("tr")]
    table = pd.DataFrame(rows[1:], columns=rows[0])
    assert repr(summary) == summary
    assert table["layer"].tolist() == [line.split()[0] for line in summary.splitlines()]
    assert table.set_index("layer").loc["recurrent1_reverse.weight_ih_l0"].tolist() == ["6 x 4", "24"]
    assert table["parameters"].iloc[-1] == f"{network.n_parameters_:,}"


def test_the_plot_has_the_loss_and_the_metric_of_each_epoch(network, tmp_path):
    figure = network.plot_history(tmp_path / "curves.png")
    drawn = [list(line.get_ydata()) for axes in figure.axes for line in axes.lines]
    keys = "loss", "validation_loss", "accuracy", "validation_accuracy"
    assert drawn == [[entry[key] for entry in network.history_] for key in keys]
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_the_linear_model_says_that_it_has_no_epochs():
    with pytest.raises(lx.LexarrayError, match="no epochs to plot"):
        lx.Classifier().fit(TEXTS, LABELS).plot_history()
