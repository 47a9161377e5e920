//! Draws plans in Graphviz's language: a box for each query, between the tables that it reads and fills.

use corsac_planner::{Expected, Place};
use itertools::Itertools;

use super::analysis::Analysis;

/// Bold arrows are scans, and dashed ones lookups. The queries of a loop are shaded.
pub(super) fn draw(strata: &[Analysis]) -> String {
    let (mut lines, mut tables, mut arrows) = (Vec::new(), Vec::new(), Vec::new());
    for (s, stratum) in strata.iter().enumerate() {
        let title = label([format!("stratum {}", stratum.names)].into_iter().chain(stratum.summary()));
        lines.push(format!("  subgraph cluster{s} {{\n    label={title};"));
        let queries = stratum
            .rules
            .values()
            .flat_map(|(place, queries)| queries.iter().map(move |query| (place, query)));
        for (q, (place, query)) in queries.enumerate() {
            let (node, outline) = (format!("query{s}_{q}"), &query.outline);
            let text = label(
                [place.clone()]
                    .into_iter()
                    .chain(outline.lines.clone())
                    .chain(query.figures.map(|it| it.to_string())),
            );
            let shade = if let Expected::InAll(_) = outline.expected { "" } else { ", style=filled" };
            lines.push(format!("    {node} [label={text}{shade}];"));
            let mut table = |Place { name, temporary }: &Place| {
                let id = quoted(&if *temporary {
                    format!("{name} of stratum {s}")
                } else {
                    format!("{name} of the program")
                });
                let style = if *temporary { ", style=dashed" } else { "" };
                tables.push(format!("  {id} [label={}, shape=ellipse{style}];", quoted(name)));
                id
            };
            arrows.extend(outline.scans.iter().map(|it| format!("  {} -> {node} [style=bold];", table(it))));
            arrows.extend(
                outline.looks_up.iter().map(|it| format!("  {} -> {node} [style=dashed];", table(it))),
            );
            arrows.extend(outline.fills.iter().map(|it| format!("  {node} -> {};", table(it))));
        }
        lines.push("  }".into());
    }
    let body =
        lines.into_iter().chain(tables.into_iter().unique()).chain(arrows).map(|line| line + "\n").join("");
    format!(
        "digraph plan {{\n  graph [fontname=monospace, labeljust=l];\n  node [fontname=monospace, shape=box];\n{body}}}\n"
    )
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", escaped(text))
}

/// Lines that are flush left.
fn label(lines: impl IntoIterator<Item = String>) -> String {
    format!("\"{}\"", lines.into_iter().map(|line| escaped(&line) + "\\l").join(""))
}
