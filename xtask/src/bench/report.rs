//! The table of results: each measure for both sides, their ratio, and the geometric mean of the ratios.

/// One side's results on one workload; `None` where nothing was measured.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub run_seconds: Option<f64>,
    pub compile_seconds: Option<f64>,
    pub peak_bytes: Option<f64>,
    pub code_bytes: Option<f64>,
}

pub struct Row {
    pub name: String,
    pub small: bool,
    pub chordal: Figures,
    pub llvm: Figures,
}

struct Measure {
    title: &'static str,
    figure: fn(&Figures) -> Option<f64>,
    unit: f64,
    decimals: usize,
    /// A cost of compiling. Its ratio is LLVM's figure over Chordal's, and small workloads are not in its mean.
    of_compiler: bool,
}

const KIB: f64 = 1024.0;
const MEASURES: [Measure; 4] = [
    Measure { title: "run time, s", figure: |all| all.run_seconds, unit: 1.0, decimals: 3, of_compiler: false },
    Measure { title: "compile time, s", figure: |all| all.compile_seconds, unit: 1.0, decimals: 3, of_compiler: true },
    Measure {
        title: "peak memory, MiB",
        figure: |all| all.peak_bytes,
        unit: KIB * KIB,
        decimals: 1,
        of_compiler: true,
    },
    Measure { title: "code size, KiB", figure: |all| all.code_bytes, unit: KIB, decimals: 1, of_compiler: false },
];

impl Measure {
    fn ratio(&self, row: &Row) -> Option<f64> {
        let (chordal, llvm) = ((self.figure)(&row.chordal)?, (self.figure)(&row.llvm)?);
        Some(if self.of_compiler { llvm / chordal } else { chordal / llvm })
    }

    fn mean(&self, rows: &[Row]) -> Option<f64> {
        let counted = rows.iter().filter(|row| !(self.of_compiler && row.small));
        let logarithms: Vec<f64> = counted.filter_map(|row| self.ratio(row)).map(f64::ln).collect();
        (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
    }

    fn figure_text(&self, figures: &Figures) -> String {
        (self.figure)(figures).map_or("-".to_owned(), |figure| format!("{:.*}", self.decimals, figure / self.unit))
    }

    fn ratio_text(&self, ratio: Option<f64>) -> String {
        match ratio {
            None => "-".to_owned(),
            Some(ratio) if self.of_compiler => format!("{ratio:.1}x"),
            Some(ratio) => format!("{ratio:.3}"),
        }
    }
}

pub fn table(rows: &[Row]) -> String {
    let cells = |chordal: &str, llvm: &str, ratio: &str| format!("{chordal:>8} {llvm:>7} {ratio:>6}");
    let mut text = line("", |measure| format!("{:>23}", measure.title));
    text += &line("", |measure| cells("chordal", "LLVM", if measure.of_compiler { "less" } else { "ratio" }));
    for row in rows {
        text += &line(&format!("{}{}", row.name, if row.small { "*" } else { "" }), |measure| {
            let ratio = measure.ratio_text(measure.ratio(row));
            cells(&measure.figure_text(&row.chordal), &measure.figure_text(&row.llvm), &ratio)
        });
    }
    text += &line("geomean", |measure| cells("", "", &measure.ratio_text(measure.mean(rows))));
    if rows.iter().any(|row| row.small) {
        text += "* Too small to count in the means of compile time and memory.\n";
    }
    text
}

fn line(title: &str, cells: impl Fn(&Measure) -> String) -> String {
    format!("{title:9}{}\n", MEASURES.each_ref().map(cells).join(" |"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(small: bool, chordal: f64, llvm: f64) -> Row {
        let figures = |time| Figures { run_seconds: Some(time), compile_seconds: Some(time), ..Figures::default() };
        Row { name: "name".to_owned(), small, chordal: figures(chordal), llvm: figures(llvm) }
    }

    #[test]
    fn means_are_geometric_and_only_compile_costs_leave_out_small_workloads() {
        let text = table(&[row(false, 1.0, 2.0), row(false, 1.0, 32.0), row(true, 8.0, 1.0)]);
        let means = text.lines().find(|line| line.starts_with("geomean")).unwrap();
        assert_eq!(Vec::from_iter(means.split_whitespace()), ["geomean", "0.500", "|", "8.0x", "|", "-", "|", "-"]);
    }
}
