//! Prints warnings, and what `--stats` and `--time-passes` ask for, as tables or as one line of JSON.

use crate::arguments::Style;
use crate::message::note;
use chordal::{Report, inspect};
use serde_json::{Map, json};
use std::time::Duration;

pub fn print(report: &Report, stats: Option<Style>, times: Option<Style>) {
    report.warnings().for_each(|warning| note(&format!("warning: {warning}")));
    report.remarks().iter().for_each(|remark| note(&remark.to_string()));
    let (mut object, total) = (Map::new(), report.times().map(|(_, time)| time).sum::<Duration>());
    match stats {
        Some(Style::Text) => note(report.allocation().to_string().trim_end()),
        Some(Style::Json) => {
            let rows = inspect::allocation(report).rows().map(|(name, tally)| {
                (name.replace([' ', '-'], "_"), json!({ "count": tally.count, "weighted": tally.weighted }))
            });
            object.insert("stats".into(), rows.collect());
        }
        None => {}
    }
    match times {
        Some(Style::Text) => {
            for (pass, time) in report.times().chain([("total", total)]) {
                let (milliseconds, percent) = (time.as_secs_f64() * 1e3, time.div_duration_f64(total) * 100.0);
                note(&format!("{pass:<20}{milliseconds:>10.1} ms{percent:>7.1}%"));
            }
        }
        Some(Style::Json) => {
            let passes = report.times().map(|(pass, time)| json!({ "pass": pass, "seconds": time.as_secs_f64() }));
            object.insert("passes".into(), passes.collect());
            object.insert("total_seconds".into(), total.as_secs_f64().into());
        }
        None => {}
    }
    if !object.is_empty() {
        note(&serde_json::Value::Object(object).to_string());
    }
}
