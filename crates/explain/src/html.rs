//! Puts the page together: its markup, style, script and data in one file that asks for nothing else.
//!
//! Nothing from the input is ever written as markup. It travels as JSON, and the script makes text nodes of it.

use crate::model::Page;

/// The script's modules, each after those whose constants it reads as it loads.
const MODULES: [&str; 12] = [
    include_str!("../page/src/dom.js"),
    include_str!("../page/src/data.js"),
    include_str!("../page/src/selection.js"),
    include_str!("../page/src/code.js"),
    include_str!("../page/src/list.js"),
    include_str!("../page/src/allocation.js"),
    include_str!("../page/src/listings.js"),
    include_str!("../page/src/graph.js"),
    include_str!("../page/src/frame.js"),
    include_str!("../page/src/loops.js"),
    include_str!("../page/src/trail.js"),
    include_str!("../page/src/main.js"),
];

pub fn html(page: &Page) -> String {
    // The modules share no name, so without their imports they are one module.
    let paragraphs = MODULES.iter().flat_map(|module| module.split_inclusive("\n\n"));
    let lines = paragraphs.filter(|paragraph| !paragraph.starts_with("import ")).flat_map(str::lines);
    let script = lines.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect::<Vec<_>>().join("\n");
    // In JSON a `<` can stand only in a string, where its escape means the same and can end no element.
    let data =
        serde_json::to_string(page).expect("the model has no map with other keys than strings").replace('<', "\\u003c");
    format!(include_str!("../page/page.html"), style = include_str!("../page/page.css"), data = data, script = script)
}
