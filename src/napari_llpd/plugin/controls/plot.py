"""A small line plot in the colours of napari's theme."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen, QPixmap, QPolygonF
from qtpy.QtWidgets import QWidget

ACCENT = (0.16, 0.56, 0.92, 1.0)
_MOST_DOTS = 40
_HEIGHT, _LEGEND_LINE, _KEY_WIDTH = 170, 14, 18


class Curve(NamedTuple):
    """A line, broken where `y` is NaN. `spread` shades a band; `ring` is a point to mark.

    One with a `name` is in the legend.
    """

    x: NDArray[Any]
    y: NDArray[Any]
    colour: Sequence[float] = ACCENT
    spread: NDArray[Any] | None = None
    ring: tuple[float, float] | None = None
    name: str = ""
    is_dashed: bool = False


class Plot(QWidget):
    """Curves on two linear axes."""

    def __init__(self, y_label: str) -> None:
        super().__init__()
        self.y_label = y_label
        self.passing: Curve | None = None
        self._look: tuple[Any, ...] = ()
        self.draw([])

    def draw(
        self,
        curves: Sequence[Curve],
        x_label: str = "",
        x_ticks: Mapping[float, str] | None = None,
    ) -> None:
        """Replace the curves. `x_ticks` gives names in place of numbers."""
        self.curves, self.x_label, self.x_ticks = list(curves), x_label, x_ticks
        self._look = ()
        self._lay_out_legend()
        self.update()

    def show_passing(self, curve: Curve | None) -> None:
        """Draw one more curve, in the colour of the text, without moving the axes for it."""
        self.passing = curve
        self.update()

    def resizeEvent(self, _: Any) -> None:
        self._lay_out_legend()

    def paintEvent(self, _: Any) -> None:
        ink, ratio = self.palette().color(self.foregroundRole()), self.devicePixelRatioF()
        # The passing curve changes at every move of the mouse, so the rest is painted only once.
        if self._look != (look := (self.size(), ratio, ink.rgba())):
            self._look, self._picture = look, QPixmap(self.size() * ratio)
            self._picture.setDevicePixelRatio(ratio)
            self._picture.fill(Qt.GlobalColor.transparent)
            self._paint_picture()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            if self.passing is not None:
                painter.setFont(self._font())
                painter.setPen(ink)
                above = QRectF(0, 0, self._box.right(), self._box.top())
                painter.drawText(above, Qt.AlignmentFlag.AlignRight, self.passing.name)
                painter.setClipRect(self._box)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                # Qt is slow to clip a line that runs very far out.
                low, high = self._y_range
                y = self.passing.y.clip(2 * low - high, 2 * high - low)
                self._paint_curve(painter, self.passing._replace(y=y, colour=ink.getRgbF()))

    def _font(self) -> QFont:
        font = self.font()
        font.setPixelSize(11)
        return font

    def _lay_out_legend(self) -> None:
        """Set the names in lines below the axes, and make room for them."""
        metrics, x, line = QFontMetrics(self._font()), 0, 0
        self._legend: list[tuple[int, int, str, Curve]] = []
        for curve in (curve for curve in self.curves if curve.name):
            room = self.width() - _KEY_WIDTH
            text = metrics.elidedText(curve.name, Qt.TextElideMode.ElideMiddle, room)
            width = _KEY_WIDTH + metrics.horizontalAdvance(text)
            if x and x + width > self.width():
                x, line = 0, line + 1
            self._legend.append((x, _HEIGHT + line * _LEGEND_LINE, text, curve))
            x += width + 10
        self.setFixedHeight(_HEIGHT + (line + 1) * _LEGEND_LINE * bool(self._legend))

    def _paint_picture(self) -> None:
        xs = [curve.x for curve in self.curves]
        ys = [
            curve.y + sign * (0 if curve.spread is None else curve.spread)
            for curve in self.curves
            for sign in (-1, 1)
        ]
        self._x_range, self._y_range = _padded_range(xs), _padded_range(ys)
        with QPainter(self._picture) as painter:
            painter.setFont(self._font())
            self._paint_axes(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for curve in self.curves:
                self._paint_curve(painter, curve)
            for x, top, text, curve in self._legend:
                middle = top + _LEGEND_LINE // 2
                painter.setPen(_pen(curve, 1 if curve.is_dashed else 3))
                painter.drawLine(x + 1, middle, x + _KEY_WIDTH - 5, middle)
                painter.setPen(self.palette().color(self.foregroundRole()))
                painter.drawText(x + _KEY_WIDTH, middle + 4, text)

    def _paint_axes(self, painter: QPainter) -> None:
        ink = self.palette().color(self.foregroundRole())
        faint = QColor(ink)
        faint.setAlphaF(0.15)
        metrics = painter.fontMetrics()
        line = metrics.height()
        y_ticks = _ticks(*self._y_range) if self.curves else {}
        left = max(map(metrics.horizontalAdvance, y_ticks.values()), default=0) + 6
        box = self._box = QRectF(left, line + 2, self.width() - left - 8, 0)
        box.setBottom(_HEIGHT - 2 * line - 4)

        def write(x: float, y: float, text: str, share: float) -> None:
            """`share` of the text's width lies left of x."""
            width = metrics.horizontalAdvance(text)
            painter.setPen(ink)
            painter.drawText(QPointF(min(max(x - share * width, 0), self.width() - width), y), text)

        painter.setPen(faint)
        painter.drawRect(box)
        for value, text in y_ticks.items():
            y = self._y(value)
            painter.setPen(faint)
            painter.drawLine(QPointF(box.left(), y), QPointF(box.right(), y))
            write(left - 4, y + line / 3, text, 1)
        x_ticks = self.x_ticks or (_ticks(*self._x_range) if self.curves else {})
        for value, text in x_ticks.items():
            room = int(box.width() / len(x_ticks))
            text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, room)
            write(self._x(value), box.bottom() + line, text, 0.5)
        write(0, metrics.ascent(), self.y_label, 0)
        write(box.center().x(), _HEIGHT - 4, self.x_label, 0.5)

    def _paint_curve(self, painter: QPainter, curve: Curve) -> None:
        colour = QColor.fromRgbF(*map(float, curve.colour[:3]))
        shade = QColor(colour)
        shade.setAlphaF(min(0.2, 1 / max(len(self.curves), 1)))
        known = np.flatnonzero(np.isfinite(curve.y))
        for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
            x, y = curve.x[run], curve.y[run]
            if curve.spread is not None:
                spread = curve.spread[run]
                painter.setPen(QPen(shade, 9) if len(run) == 1 else QPen(Qt.PenStyle.NoPen))
                painter.setBrush(shade)
                outline = np.r_[x, x[::-1]], np.r_[y - spread, (y + spread)[::-1]]
                painter.drawPolygon(QPolygonF(self._points(*outline)))
            # Qt draws lines of one pixel many times as fast as wider ones.
            painter.setPen(_pen(curve, 1))
            painter.setBrush(colour)
            points = self._points(x, y)
            painter.drawPolyline(QPolygonF(points))
            for point in points if len(curve.x) <= _MOST_DOTS else ():
                painter.drawEllipse(point, 1.8, 1.8)
        if curve.ring is not None:
            painter.setPen(QPen(self.palette().color(self.foregroundRole()), 1.5))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(QPointF(self._x(curve.ring[0]), self._y(curve.ring[1])), 5, 5)

    def _points(self, x: NDArray[Any], y: NDArray[Any]) -> list[QPointF]:
        return list(map(QPointF, self._x(x).tolist(), self._y(y).tolist()))

    def _x(self, value: Any) -> Any:
        low, high = self._x_range
        return self._box.left() + (value - low) / (high - low) * self._box.width()

    def _y(self, value: Any) -> Any:
        low, high = self._y_range
        return self._box.bottom() - (value - low) / (high - low) * self._box.height()


def eigenvalue_curve(eigenvalues: NDArray[Any], count: int) -> Curve:
    """The eigenvalues, with a ring round the last that `count` clusters use."""
    count = min(count, len(eigenvalues))
    numbers = np.arange(1, len(eigenvalues) + 1)
    return Curve(numbers, eigenvalues, ring=(count, eigenvalues[count - 1]))


def _pen(curve: Curve, width: float) -> QPen:
    style = Qt.PenStyle.DashLine if curve.is_dashed else Qt.PenStyle.SolidLine
    return QPen(QColor.fromRgbF(*map(float, curve.colour[:3])), width, style)


def _padded_range(arrays: list[NDArray[Any]]) -> tuple[float, float]:
    values = np.concatenate([[], *arrays])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    margin = 0.04 * (high - low) or 0.5 * abs(high) or 0.5
    return low - margin, high + margin


def _ticks(low: float, high: float) -> dict[float, str]:
    """Three to five round numbers within a range."""
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(power * m for m in (1, 2, 5, 10, 20) if (high - low) / (power * m) <= 5.5)
    multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
    return {i * step: f"{i * step:g}" for i in multiples[:6]}
