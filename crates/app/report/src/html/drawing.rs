//! Small graphs as SVG: in columns by their distance from the start, or on a ring.

use std::collections::{BTreeMap, VecDeque};
use std::f64::consts::TAU;

use maud::{Markup, Render, html};
use unicode_width::UnicodeWidthStr;

use super::panel::Cues;
use super::shortened;
use crate::printable;

/// A larger graph is not drawn.
pub const MOST_NODES: usize = 24;
pub const MOST_ARROWS: usize = 80;

/// A longer label is cut off, and is whole in its tooltip.
const LONGEST_LABEL: usize = 22;
/// Lengths in pixels.
const LETTER: f64 = 7.3;
const HALF_HEIGHT: f64 = 13.0;
const ROW: f64 = 104.0;

#[derive(Default)]
pub struct Drawing {
    pub nodes: Vec<Node>,
    /// Whether a start goes without its little arrow.
    pub hides_starts: bool,
    /// By the positions of their ends in `nodes`, and how many arrows between those came before.
    arrows: BTreeMap<[usize; 3], Arrow>,
}

#[derive(Default)]
pub struct Node {
    pub label: String,
    /// Columns begin with these. A graph that has none is drawn on a ring.
    pub is_start: bool,
    /// It has a heavy border.
    pub is_special: bool,
    /// Its corners are not round.
    pub is_square: bool,
    /// For the style sheet.
    pub class: Option<&'static str>,
    pub cues: Cues,
}

#[derive(Default)]
struct Arrow {
    labels: Vec<String>,
    is_special: bool,
    cues: Cues,
}

type Point = [f64; 2];

fn width(label: &str) -> f64 {
    shortened(label, LONGEST_LABEL).width() as f64 * LETTER
}

impl Node {
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    fn half_width(&self) -> f64 {
        (width(&self.label) / 2.0 + 9.0).max(HALF_HEIGHT)
    }

    /// Where the line from its centre towards a point leaves it.
    fn border(&self, [x, y]: Point, towards: Point) -> Point {
        let (dx, dy) = (towards[0] - x, towards[1] - y);
        let share = ((self.half_width() + 2.0) / dx.abs()).min((HALF_HEIGHT + 2.0) / dy.abs());
        [x + dx * share, y + dy * share]
    }
}

impl Drawing {
    /// The cues of the arrow between two nodes, which gets this label among its others.
    pub fn arrow(&mut self, [from, to]: [usize; 2], label: &str) -> &mut Cues {
        self.labelled([from, to, 0], label)
    }

    /// Makes the arrow between two nodes stand out in all frames.
    pub fn stress(&mut self, [from, to]: [usize; 2]) {
        self.arrows.entry([from, to, 0]).or_default().is_special = true;
    }

    /// The same as [`Self::arrow`] for an arrow that has no other label.
    pub fn own_arrow(&mut self, [from, to]: [usize; 2], label: &str) -> &mut Cues {
        let is_taken = |strand: &usize| self.arrows.get(&[from, to, *strand]).is_some_and(|it| it.labels != [label]);
        self.labelled([from, to, (0..).take_while(is_taken).count()], label)
    }

    fn labelled(&mut self, key: [usize; 3], label: &str) -> &mut Cues {
        let arrow = self.arrows.entry(key).or_default();
        if !label.is_empty() && !arrow.labels.iter().any(|other| other == label) {
            arrow.labels.push(label.to_owned());
        }
        &mut arrow.cues
    }

    pub fn is_small(&self) -> bool {
        (1..=MOST_NODES).contains(&self.nodes.len()) && self.arrows.len() <= MOST_ARROWS
    }

    fn centres(&self) -> Vec<Point> {
        let widest_node = self.nodes.iter().map(|node| 2.0 * node.half_width()).fold(0.0, f64::max);
        let widest_label = self.arrows.values().map(|arrow| width(&arrow.labels.join(", "))).fold(0.0, f64::max);
        let (count, stride) = (self.nodes.len(), widest_node + widest_label + 70.0);
        let mut depths: Vec<Option<usize>> = self.nodes.iter().map(|node| node.is_start.then_some(0)).collect();
        let mut pending: VecDeque<usize> = (0..count).filter(|node| depths[*node].is_some()).collect();
        if pending.is_empty() {
            let radius = (count as f64 * 20.0).max(60.0);
            let at = |turn: f64| [-turn.cos() * (radius + stride / 3.0), -turn.sin() * radius];
            return (0..count).map(|node| at(TAU * node as f64 / count as f64)).collect();
        }
        let mut order = Vec::new();
        while let Some(node) = pending.pop_front() {
            order.push(node);
            for [_, next, _] in self.arrows.range([node, 0, 0]..[node + 1, 0, 0]).map(|(ends, _)| *ends) {
                if depths[next].is_none() {
                    depths[next] = depths[node].map(|depth| depth + 1);
                    pending.push_back(next);
                }
            }
        }
        order.extend((0..count).filter(|node| depths[*node].is_none()));
        let centre = |node: usize| {
            let column: Vec<usize> = order.iter().copied().filter(|other| depths[*other] == depths[node]).collect();
            let row = column.iter().position(|other| *other == node).unwrap_or(0) as f64;
            [depths[node].map_or(-1.0, |depth| depth as f64) * stride, (row - (column.len() - 1) as f64 / 2.0) * ROW]
        };
        (0..count).map(centre).collect()
    }

    /// The path of an arrow, and the place of its label. It bends just enough to pass the nodes on its way.
    fn route(&self, [from, to, strand]: [usize; 3], centres: &[Point]) -> (String, Point) {
        let ([x, y], [far_x, far_y]) = (centres[from], centres[to]);
        if from == to {
            return (
                format!("M{:.0} {:.0}c-16 -26 32 -26 16 0", x - 8.0, y - HALF_HEIGHT - 1.0),
                [x, y - 42.0 - 14.0 * strand as f64],
            );
        }
        let (dx, dy) = (far_x - x, far_y - y);
        let control = |bend: f64| [x + dx / 2.0 + dy / dx.hypot(dy) * bend, y + dy / 2.0 - dx / dx.hypot(dy) * bend];
        let along = |[cx, cy]: Point, t: f64| {
            let mix = |a: f64, b: f64, c: f64| (1.0 - t) * (1.0 - t) * a + 2.0 * t * (1.0 - t) * b + t * t * c;
            [mix(x, cx, far_x), mix(y, cy, far_y)]
        };
        let is_clear = |bend: &f64| {
            let mut others = (0..centres.len()).filter(|other| ![from, to].contains(other));
            others.all(|other| {
                (1..20).map(|step| along(control(*bend), f64::from(step) / 20.0)).all(|[px, py]| {
                    (px - centres[other][0]).abs() > self.nodes[other].half_width() + 8.0
                        || (py - centres[other][1]).abs() > HALF_HEIGHT + 12.0
                })
            })
        };
        let least = if self.arrows.contains_key(&[to, from, 0]) { 24.0 } else { 0.0 } + 48.0 * strand as f64;
        let bends = [least, 60.0, -60.0, 110.0, -110.0, 180.0, -180.0, 260.0, -260.0];
        let [cx, cy] =
            control(bends.into_iter().filter(|bend| *bend >= least || least == 0.0).find(is_clear).unwrap_or(least));
        let [[x, y], [end_x, end_y]] = [from, to].map(|node| self.nodes[node].border(centres[node], [cx, cy]));
        (format!("M{x:.0} {y:.0}Q{cx:.0} {cy:.0} {end_x:.0} {end_y:.0}"), along([cx, cy], 0.5))
    }
}

impl Render for Drawing {
    fn render(&self) -> Markup {
        let centres = self.centres();
        let routes: Vec<_> = self
            .arrows
            .iter()
            .map(|(ends, arrow)| (self.route(*ends, &centres), arrow.labels.join(", "), arrow))
            .collect();
        let boxes = (centres.iter().zip(&self.nodes).map(|(centre, node)| (*centre, node.half_width() + 20.0)))
            .chain(routes.iter().map(|((_, middle), label, _)| (*middle, width(label) / 2.0 + 6.0)));
        let [left, top, right, bottom] =
            boxes.fold([f64::MAX, f64::MAX, f64::MIN, f64::MIN], |seen, ([x, y], half)| {
                [seen[0].min(x - half), seen[1].min(y - 24.0), seen[2].max(x + half), seen[3].max(y + 24.0)]
            });
        let label = |text: &str, [x, y]: Point| {
            html! { title { (printable(text)) } text x=(x.round()) y=(y.round()) { (shortened(text, LONGEST_LABEL)) } }
        };
        html! {
            // It shrinks to fit for as long as it can be read.
            svg role="img" width=((right - left).round()) style=(format!("min-width: {:.0}px", 0.7 * (right - left)))
                viewBox=(format!("{left:.0} {top:.0} {:.0} {:.0}", right - left, bottom - top)) {
                marker #tip viewBox="0 0 8 8" refX="7" refY="4" markerWidth="9" markerHeight="9"
                    markerUnits="userSpaceOnUse" orient="auto" { path d="M0 0L8 4L0 8z" {} }
                @for ((path, middle), text, arrow) in &routes {
                    g.arrow.special[arrow.is_special] data-cues=[arrow.cues.attribute()] { path d=(path) {} (label(text, *middle)) }
                }
                @for (node, &[x, y]) in self.nodes.iter().zip(&centres) {
                    @let left = (x - node.half_width()).round();
                    @if node.is_start && !self.hides_starts { g.arrow { path d=(format!("M{} {y:.0}h14", left - 16.0)) {} } }
                    g.node.special[node.is_special].(node.class.unwrap_or_default()) data-cues=[node.cues.attribute()] {
                        rect x=(left) y=((y - HALF_HEIGHT).round()) rx=(if node.is_square { 0.0 } else { HALF_HEIGHT })
                            width=((2.0 * node.half_width()).round()) height=(2.0 * HALF_HEIGHT) {}
                        (label(&node.label, [x, y]))
                    }
                }
            }
        }
    }
}
