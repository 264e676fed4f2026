"""Read a figure as its viewer would."""

import itertools

import numpy as np
from matplotlib.text import Text

WAYS = {-1j: "up", 1: "right", 1j: "down", -1: "left"}


def texts(figure):
    """The texts that a figure shows, once drawn. Ticks outside an axis's range are kept but not shown."""
    figure.canvas.draw()
    hidden = set()
    for axes in figure.axes:
        for axis in axes.xaxis, axes.yaxis:
            low, high = sorted(axis.get_view_interval())
            ticks = axis.get_major_ticks()
            shown = [tick for tick in ticks if axes.axison and low <= tick.get_loc() <= high]
            hidden |= {
                text for tick in axis.majorTicks if tick not in shown for text in (tick.label1, tick.label2)
            }
    return [
        text for text in figure.findobj(Text) if text.get_visible() and text.get_text() and text not in hidden
    ]


def words(figure):
    return [" ".join(text.get_text().replace("−", "-").split()) for text in texts(figure)]


def assert_legible(figure):
    boxes = [(text.get_text(), text.get_window_extent().padded(-0.5)) for text in texts(figure)]
    for text, box in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), f"{text!r} is cut"
    for (first, box), (second, other) in itertools.combinations(boxes, 2):
        assert not box.overlaps(other), f"{first!r} overlaps {second!r}"


def tagged(figure, gid):
    return figure.findobj(lambda artist: artist.get_gid() == gid)


def arrow_areas(figure):
    """{(row, column, direction): area} of a map's arrows."""
    found = {}
    for polygon in tagged(figure, "arrows")[0].get_paths()[0].to_polygons(closed_only=False):
        points = polygon[:-1] @ [1, 1j]
        cell = points.mean().round()
        way = np.round((points.mean() - cell) / abs(points.mean() - cell))
        found[cell.imag, cell.real, WAYS[way]] = abs((points.conj() * np.roll(points, 1)).imag.sum()) / 2
    return found


def arrows(figure):
    return set(arrow_areas(figure))


def image(axes):
    return np.ma.filled(axes.images[0].get_array().astype(float), np.nan)
