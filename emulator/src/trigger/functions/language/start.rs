//! Finds an app's interpreter and its code, and starts the launcher that loads it.

use std::{
    net::{Ipv4Addr, TcpListener},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use tokio::{process::Command, time::timeout};

use super::link::{Door, Link};
use crate::{
    text::Span,
    trigger::{
        functions::{
            config::Config, dotnet::split_arguments, files, launch::Launch, settings::Settings,
        },
        process::{find_program, input_holding},
    },
};

/// The Functions host allows as much.
const LOAD_TIMEOUT: Duration = Duration::from_mins(1);
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
/// Without the app's folder on its path at first, since a module there may be called `queue`.
const PYTHON_BOOTSTRAP: &str = "import sys; sys.path[:] = filter(None, sys.path); \
    exec(compile(sys.stdin.buffer.read(), '<linarite>', 'exec'))";

#[derive(Clone, Copy, PartialEq)]
pub(in crate::trigger::functions) enum Language {
    Python,
    Node,
}

pub(in crate::trigger::functions) struct Launcher {
    pub(in crate::trigger::functions) launch: Launch,
    arguments: Vec<String>,
    source: &'static str,
    /// What to load, which is the first line that the launcher gets.
    order: Value,
}

impl Language {
    /// Whether the app's functions are in `function.json` files, and not declared by its code.
    pub(in crate::trigger::functions) fn uses_folders(
        self,
        root: &Path,
        settings: &Settings,
    ) -> bool {
        self == Self::Python && !python_script(root, settings).is_file()
    }
}

fn python_script(root: &Path, settings: &Settings) -> PathBuf {
    root.join(settings.all.filled("PYTHON_SCRIPT_FILE_NAME").unwrap_or("function_app.py"))
}

impl Launcher {
    /// `folders` are the functions that have a `function.json`, and are to run.
    pub(in crate::trigger::functions) fn new(
        language: Language,
        root: &Path,
        settings: &Settings,
        folders: &[(String, Config)],
    ) -> anyhow::Result<Self> {
        let (name, source, own_arguments, order): (_, _, &[_], _) = match language {
            Language::Python => {
                let script =
                    (!language.uses_folders(root, settings)).then(|| python_script(root, settings));
                let folders: Vec<_> =
                    folders.iter().map(|(name, file)| described(name, file)).collect();
                let order = json!({"script": script.as_deref().map(Path::to_string_lossy), "folders": folders});
                (
                    "python",
                    include_str!("../../../../launchers/launcher.py"),
                    &["-u", "-c", PYTHON_BOOTSTRAP],
                    order,
                )
            }
            Language::Node => {
                let order = json!({"entries": node_entries(root)?});
                (
                    "node",
                    include_str!("../../../../launchers/launcher.cjs"),
                    &["--enable-source-maps", "-"],
                    order,
                )
            }
        };
        let setting = |field| settings.all.filled(&format!("languageWorkers:{name}:{field}"));
        let program = match (setting("defaultExecutablePath"), language) {
            (Some(path), _) => find_program(path.as_ref(), root)?,
            (None, Language::Python) => python(root, settings)?,
            (None, Language::Node) => {
                find_program(name.as_ref(), root).context("the app needs Node.js on PATH")?
            }
        };
        let mut arguments = split_arguments(setting("arguments").unwrap_or(""));
        arguments.extend(own_arguments.iter().map(|&word| word.into()));
        Ok(Self { launch: Launch::new(program, root.into(), settings), arguments, source, order })
    }

    pub(in crate::trigger::functions) fn prepare(&self) -> anyhow::Result<(Command, Door)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let door = Door::new(listener)?;
        let mut command = self.launch.command();
        command.args(&self.arguments).stdin(input_holding(self.source.as_bytes())?);
        command.env("LINARITE_LINK", door.invitation()?);
        Ok((command, door))
    }

    pub(in crate::trigger::functions) async fn linked(&self, door: Door) -> anyhow::Result<Link> {
        let Ok(link) = timeout(LOAD_TIMEOUT, Link::open(door, &self.order)).await else {
            bail!("did not load the app within {}", Span(LOAD_TIMEOUT));
        };
        link
    }
}

fn described(name: &str, file: &Config) -> Value {
    let binding = |path: &String| {
        let field = |name| file.filled(&format!("{path}:{name}"));
        json!({"name": field("name"), "type": field("type"), "direction": field("direction")})
    };
    json!({
        "name": name,
        "scriptFile": file.filled("scriptFile").unwrap_or("__init__.py"),
        "entryPoint": file.filled("entryPoint").unwrap_or("main"),
        "bindings": file.items("bindings").iter().map(binding).collect::<Vec<_>>(),
    })
}

/// That of the app's own virtual environment, or else of the active one, or else the one on `PATH`.
fn python(root: &Path, settings: &Settings) -> anyhow::Result<PathBuf> {
    let own = Some(root.join(".venv")).filter(|folder| folder.is_dir());
    let active = || settings.all.filled("VIRTUAL_ENV").map(PathBuf::from);
    let other = || Some(root.join("venv")).filter(|folder| folder.join("pyvenv.cfg").is_file());
    if let Some(folder) = own.or_else(active).or_else(other) {
        let program = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
        ensure!(
            program.is_file(),
            "there is no {}, so that environment is broken or from another machine; make it again with `{PYTHON} -m venv --clear`",
            program.display()
        );
        return Ok(program);
    }
    let names = if cfg!(windows) { ["python", "py"] } else { ["python3", "python"] };
    let found = names.iter().find_map(|name| find_program(name.as_ref(), root).ok());
    found.with_context(|| {
        format!("the app needs Python: a .venv in its folder, or {PYTHON} on PATH")
    })
}

/// The files that `main` in `package.json` names.
fn node_entries(root: &Path) -> anyhow::Result<Vec<String>> {
    let path = root.join("package.json");
    let package = Config::read(&path).context(path.display().to_string())?;
    let all = files::below(root, usize::MAX);
    let Some(main) = package.filled("main") else {
        ensure!(
            !all.iter().any(|path| files::matches("*/function.json", path)),
            "this app uses the v3 model of Node.js, with function.json files, and only v4 runs here. \
             Start `linarite --blob`, and then Core Tools' `func start` in the app's folder"
        );
        bail!(
            "{} has no \"main\", which must name the files that register the functions",
            path.display()
        );
    };
    let pattern = main.replace('\\', "/");
    let is_code = |path: &&PathBuf| files::matches("**/*.{js,mjs,cjs,ts,mts,cts}", path);
    let named = all
        .iter()
        .filter(|path| files::matches(pattern.trim_start_matches("./"), path))
        .filter(is_code);
    let mut entries: Vec<_> = named.map(|path| root.join(path)).collect();
    // A plain path may lead into a folder that is not searched.
    let plain =
        [root.join(main), root.join(format!("{main}.js"))].into_iter().find(|path| path.is_file());
    entries.extend(plain.filter(|_| entries.is_empty()));
    if entries.is_empty() {
        let cure = if main.contains('(') {
            "Of globs, only *, **, ?, [] and {} are supported"
        } else if root.join("tsconfig.json").is_file() {
            "The app is in TypeScript, so build it first: npm install && npm run build"
        } else {
            "It must name the files that register the functions"
        };
        bail!("no file matches {main:?}, the \"main\" of {}. {cure}", path.display());
    }
    Ok(entries.iter().map(|path| path.to_string_lossy().into()).collect())
}
