//! The few settings of Cargo's that Chordal takes over, and so must know the user's values of.
//!
//! Stable Cargo cannot be asked for them, and the crate `cargo-config2` knows neither `--config` nor `include`. What is
//! wrong in a file is passed over here, since Cargo reads it next and says so.

use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};
use toml::{Table, Value};

/// A path in Cargo's table `build`.
#[derive(Clone, Copy, PartialEq)]
pub struct Setting {
    key: &'static str,
    /// The variable that outranks all other ways to set it.
    pub variable: &'static str,
    /// If so, a plain name is looked for on the PATH.
    is_program: bool,
}

impl Setting {
    pub const RUSTC: Setting = Setting { key: "rustc", variable: "RUSTC", is_program: true };
    pub const WRAPPER: Setting = Setting { key: "rustc-wrapper", variable: "RUSTC_WRAPPER", is_program: true };
    pub const RUSTDOC: Setting = Setting { key: "rustdoc", variable: "RUSTDOC", is_program: true };
    pub const TARGET_FOLDER: Setting = Setting { key: "target-dir", variable: "CARGO_TARGET_DIR", is_program: false };
    pub const BUILD_FOLDER: Setting =
        Setting { key: "build-dir", variable: "CARGO_BUILD_BUILD_DIR", is_program: false };

    pub fn weaker_variable(self) -> String {
        variable("build", self.key)
    }

    /// What `--config` takes to set this.
    pub fn assignment(self, path: &Path) -> Result<OsString> {
        let text = path.to_str().with_context(|| format!("Cargo cannot be given `{}`: not UTF-8", path.display()))?;
        Ok(format!("build.{}={}", self.key, Value::from(text)).into())
    }
}

/// Layers of settings, from the strongest to the weakest.
#[derive(Default)]
pub struct Config {
    layers: Vec<Layer>,
    /// Against a file that includes itself.
    files: Vec<PathBuf>,
}

enum Layer {
    Environment,
    /// With the folder that its paths are relative to.
    Table(Table, PathBuf),
}

impl Config {
    /// As Cargo has it in the folder `place`, with the values of its option `--config`.
    pub fn load(place: &Path, home: &Path, options: &[&OsStr]) -> Config {
        let mut config = Config::default();
        for option in options.iter().rev() {
            if Path::new(option).is_file() {
                config.add_file(Path::new(option));
            } else if let Ok(table) = option.to_string_lossy().parse() {
                config.layers.push(Layer::Table(table, PathBuf::new()));
            }
        }
        config.layers.push(Layer::Environment);
        let place = place.canonicalize().unwrap_or_default();
        for folder in place.ancestors().map(|folder| folder.join(".cargo")).chain([home.into()]) {
            let old_name = folder.join("config");
            config.add_file(&if old_name.exists() { old_name } else { folder.join("config.toml") });
        }
        config
    }

    fn add_file(&mut self, path: &Path) {
        let Ok((path, file)) = std::path::absolute(path).and_then(|path| Ok((path.clone(), path.canonicalize()?)))
        else {
            return;
        };
        let table = fs::read_to_string(&path).ok().and_then(|text| text.parse::<Table>().ok());
        let Some(table) = table.filter(|_| !self.files.contains(&file)) else { return };
        let includes = table.get("include").and_then(Value::as_array).cloned().unwrap_or_default();
        self.files.push(file);
        self.layers.push(Layer::Table(table, path.ancestors().nth(2).unwrap_or(&path).into()));
        for name in includes.iter().rev().filter_map(|include| include.get("path").unwrap_or(include).as_str()) {
            self.add_file(&path.with_file_name("").join(name));
        }
    }

    /// `None` if it is not set, or set to nothing.
    pub fn get(&self, setting: Setting) -> Option<PathBuf> {
        let outranking = env::var_os(setting.variable).map(|text| (Some(text), Path::new("")));
        let (text, base) = outranking.or_else(|| {
            let (value, base) = self.find("build", setting.key)?;
            Some((value.as_str().map(OsString::from), base))
        })?;
        let path = PathBuf::from(text.filter(|text| !text.is_empty())?);
        let text = path.to_string_lossy();
        let is_template = text.starts_with("{workspace-root}") || text.starts_with("{cargo-cache-home}");
        if is_template || (setting.is_program && !text.contains('/')) {
            return Some(path);
        }
        std::path::absolute(base.join(path)).ok()
    }

    /// The words that a subcommand stands for.
    pub fn alias(&self, name: &str) -> Option<Vec<OsString>> {
        match self.find("alias", name)?.0 {
            Value::String(words) => Some(words.split_whitespace().map(OsString::from).collect()),
            words => words.as_array()?.iter().map(|word| word.as_str().map(OsString::from)).collect(),
        }
    }

    fn find(&self, section: &str, key: &str) -> Option<(Value, &Path)> {
        self.layers.iter().find_map(|layer| match layer {
            Layer::Table(table, base) => Some((table.get(section)?.get(key)?.clone(), base.as_path())),
            Layer::Environment => Some((env::var(variable(section, key)).ok()?.into(), Path::new(""))),
        })
    }
}

fn variable(section: &str, key: &str) -> String {
    format!("CARGO_{section}_{key}").to_uppercase().replace('-', "_")
}
