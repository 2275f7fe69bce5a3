//! The pictures of graphs. A large graph is cut into sheets that can each be read, and each sheet is laid out alone.

pub mod control;
pub mod values;

use crate::Error;
use crate::model::{Edge, Node, Sheet};
use dugong::graphlib::{Graph, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, NodeLabel};
use hashbrown::{HashMap, HashSet};
use std::hash::Hash;

/// The measures of the page's type, in pixels. `page/page.css` sets the same.
const CHARACTER_WIDTH: f64 = 6.7;
const LINE_HEIGHT: f64 = 15.0;
const PADDING: f64 = 8.0;
/// A longer line in a box is cut.
const MOST_CHARACTERS: usize = 40;
/// Boxes that stand for something on another sheet. Any more share one.
const MOST_STAND_INS: usize = 24;

/// A sheet whose boxes are known by keys.
struct Drawing<Key> {
    sheet: Sheet,
    places: HashMap<Key, usize>,
    joined: HashSet<(usize, usize, &'static str)>,
    stand_ins: Vec<usize>,
}

impl<Key: Eq + Hash> Drawing<Key> {
    fn new(title: String, parent: Option<usize>) -> Self {
        let sheet = Sheet { title, parent, ..Sheet::default() };
        Drawing { sheet, places: HashMap::new(), joined: HashSet::new(), stand_ins: Vec::new() }
    }

    fn add(&mut self, key: Key, mut node: Node) -> usize {
        for line in node.lines.iter_mut().filter(|line| line.chars().count() > MOST_CHARACTERS) {
            *line = line.chars().take(MOST_CHARACTERS - 1).chain(['…']).collect();
        }
        self.places.insert(key, self.sheet.nodes.len());
        self.sheet.nodes.push(node);
        self.sheet.nodes.len() - 1
    }

    /// The box of `key`, or else one that stands in for it and leads to the sheet where it is.
    fn find(&mut self, key: Key, elsewhere: impl FnOnce() -> (String, usize)) -> usize {
        if let Some(&place) = self.places.get(&key).or(self.stand_ins.get(MOST_STAND_INS)) {
            return place;
        }
        let (name, opens) = match elsewhere() {
            _ if self.stand_ins.len() == MOST_STAND_INS => ("others".into(), None),
            (name, sheet) => (name, Some(sheet)),
        };
        let place = self.add(key, Node { kind: "elsewhere", lines: vec![name], opens, ..Node::default() });
        self.stand_ins.push(place);
        place
    }

    fn join(&mut self, from: usize, to: usize, kind: &'static str, label: String) {
        if self.joined.insert((from, to, kind)) {
            self.sheet.edges.push(Edge { kind, from, to, label, points: Vec::new() });
        }
    }

    /// Edges that run against the flow are laid out reversed, so that the flow is from top to bottom.
    fn lay_out(self, runs_back: fn(&Edge) -> bool) -> Result<Sheet, Error> {
        let mut sheet = self.sheet;
        let mut graph = Graph::new(GraphOptions { multigraph: true, compound: true, ..GraphOptions::default() });
        graph.set_graph(GraphLabel {
            nodesep: 18.0,
            ranksep: 34.0,
            edgesep: 10.0,
            marginx: 24.0,
            marginy: 24.0,
            ..GraphLabel::default()
        });
        for (at, node) in sheet.nodes.iter().enumerate() {
            let longest = node.lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
            let (width, height) =
                (longest as f64 * CHARACTER_WIDTH + 2.0 * PADDING, node.lines.len() as f64 * LINE_HEIGHT + PADDING);
            graph.set_node(at.to_string(), NodeLabel { width, height, ..NodeLabel::default() });
        }
        let ends = |edge: &Edge| {
            if runs_back(edge) { [edge.to, edge.from] } else { [edge.from, edge.to] }.map(|at| at.to_string())
        };
        for (at, edge) in sheet.edges.iter().enumerate() {
            let ([from, to], width) = (ends(edge), edge.label.len() as f64 * CHARACTER_WIDTH);
            let label = EdgeLabel { width, height: width.min(LINE_HEIGHT), weight: 1.0, ..EdgeLabel::default() };
            graph.set_edge_named(from, to, Some(at.to_string()), Some(label));
        }
        dugong::layout(&mut graph).map_err(|error| Error::Layout(error.to_string()))?;

        (sheet.width, sheet.height) = (graph.graph().width as i32, graph.graph().height as i32);
        for (at, node) in sheet.nodes.iter_mut().enumerate() {
            let NodeLabel { x, y, width, height, .. } = graph.node(&at.to_string()).expect("layout keeps each node");
            node.bounds = [x.unwrap_or(0.0) - width / 2.0, y.unwrap_or(0.0) - height / 2.0, *width, *height]
                .map(|it| it.round() as i32);
        }
        for (at, edge) in sheet.edges.iter_mut().enumerate() {
            let [from, to] = ends(edge);
            let placed = graph.edge(&from, &to, Some(&at.to_string())).expect("layout keeps each edge");
            let mut points: Vec<_> = placed.points.iter().map(|point| [point.x, point.y]).collect();
            if runs_back(edge) {
                points.reverse();
            }
            let label = (!edge.label.is_empty()).then(|| [placed.x, placed.y].map(Option::unwrap_or_default));
            edge.points = label.into_iter().chain(points).flatten().map(|it| it.round() as i32).collect();
        }
        Ok(sheet)
    }
}
