"""A picture of three of a cube's bands, to look at and to paint on."""

from functools import partial

from magicgui.widgets import PushButton

from ..controls.basic import button
from ..layers.composite import composite_output
from ..layers.outputs import Output
from .panel import ImagePanel


def false_colour_button(panel: ImagePanel) -> PushButton:
    help = "Add a picture made of three of the bands."
    return button("Show in false colour", help, partial(_add_composite, panel))


def _add_composite(panel: ImagePanel) -> None:
    with panel.reporting():
        source = panel.picker.source()

        def done(value: tuple[Output, tuple[int, ...]]) -> None:
            (layer,) = panel.show_outputs([value[0]], {"bands": value[1]}, source)
            # Just above its source, where it hides no result.
            layers = panel.viewer.layers
            above = max(layers.index(each) for each in source.layers) + 1
            layers.move(layers.index(layer), above)
            panel.say("Red, green and blue are bands {}, {} and {}.".format(*value[1]))

        panel.inputs = (*panel.inputs, *source.layers)
        panel.jobs.submit("composite", partial(composite_output, source), done)
