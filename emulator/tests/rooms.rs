//! The shape that `docs/architecture.md` describes, checked on the source itself.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{
    Item, UseTree,
    visit::{self, Visit},
};

/// From the top down. A room imports only from the rows below its own.
const ROWS: &[&[&str]] = &[
    &["cli", "fuzzing"],
    &["server", "trigger"],
    &["gateway", "control", "client"],
    &["engine"],
    &["queues", "blobs", "tables"],
    &["service"],
    &["accounts"],
    &["auth", "disk"],
    &["world"],
    &["azure"],
    &["text"],
];
/// These work against any endpoint, so they must not see a server's state.
const CLIENT_ROOMS: &[&str] = &["client", "trigger"];
const OPEN_TO_CLIENTS: &[&str] =
    &["client", "trigger", "azure", "text", "world", "auth", "queues::model", "queues::signing"];
/// These get time, randomness and files from the `World` that they are given.
const STATE_ROOMS: &[&str] =
    &["gateway", "engine", "queues", "blobs", "tables", "service", "accounts", "disk"];
const THE_REAL_WORLD: &[&str] = &[
    "std::fs::",
    "std::time::SystemTime",
    "std::time::Instant",
    "fastrand::Rng::new",
    "crate::world::clock::now",
    "crate::world::World::real",
];
const ONLY_AN_ERROR_TYPE: &str = "std::fs::TryLockError";

type Segments = Vec<String>;

/// What one file mentions outside its tests.
#[derive(Default)]
struct Module {
    imports: BTreeMap<String, Segments>,
    paths: Vec<Segments>,
    macros: BTreeSet<String>,
}

impl Module {
    fn import(&mut self, mut prefix: Segments, tree: &UseTree) {
        let (name, last) = match tree {
            UseTree::Path(path) => {
                prefix.push(path.ident.to_string());
                return self.import(prefix, &path.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(prefix.clone(), tree));
            }
            UseTree::Glob(_) => return self.paths.push(prefix),
            UseTree::Name(name) => (None, &name.ident),
            UseTree::Rename(rename) => (Some(rename.rename.to_string()), &rename.ident),
        };
        prefix.extend((last != "self").then(|| last.to_string()));
        self.imports.insert(name.unwrap_or(prefix.last().unwrap().clone()), prefix.clone());
        self.paths.push(prefix);
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Use(import) => self.import(Vec::new(), &import.tree),
            Item::Mod(module) if module.ident == "tests" => {}
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|part| part.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.macros.insert(call.path.segments.last().unwrap().ident.to_string());
    }
}

/// Each file by its module's name, such as `disk::frame`.
struct Source(BTreeMap<String, Module>);

impl Source {
    fn read() -> Self {
        let mut source = Self(BTreeMap::new());
        source.add(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[]);
        source
    }

    fn add(&mut self, folder: &Path, parents: &[&str]) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let name = if stem == "mod" { parents.to_vec() } else { [parents, &[stem]].concat() };
            if stem == "tests" || ["lib", "main"].contains(&name[0]) {
                continue;
            }
            if path.is_dir() {
                self.add(&path, &name);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let mut module = Module::default();
                module.visit_file(&syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
                self.0.insert(name.join("::"), module);
            }
        }
    }

    /// The full path of what `path` means in a module, with re-exports followed.
    fn resolve(&self, module: &str, path: &[String]) -> String {
        let Some((first, rest)) = path.split_first() else { return format!("crate::{module}") };
        let child = if module.is_empty() { first.clone() } else { format!("{module}::{first}") };
        let import = self.0.get(module).and_then(|module| module.imports.get(first));
        match (first.as_str(), import) {
            ("crate", _) => self.resolve("", rest),
            ("self", _) => self.resolve(module, rest),
            ("super", _) => self.resolve(module.rsplit_once("::").unwrap_or_default().0, rest),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest),
            (_, Some(import)) if import[0] != *first => {
                self.resolve(module, &[import, rest].concat())
            }
            _ if ["std", "fastrand"].contains(&first.as_str()) => path.join("::"),
            _ => format!("crate::{module}::{}", path.join("::")),
        }
    }

    /// Every module, with the full path of each thing that it mentions.
    fn mentions(&self) -> impl Iterator<Item = (&str, String)> {
        self.0.iter().flat_map(move |(name, module)| {
            module.paths.iter().map(move |path| (name.as_str(), self.resolve(name, path)))
        })
    }

    /// Pairs of a module and another that defines something it mentions.
    fn uses(&self) -> BTreeSet<(&str, &str)> {
        let home = |path: &str| {
            let inside = format!("{}::", path.strip_prefix("crate::")?);
            let defines = |name: &&String| inside.starts_with(&format!("{name}::"));
            self.0.keys().rfind(defines).map(String::as_str)
        };
        let pairs = self.mentions().filter_map(|(user, path)| Some((user, home(&path)?)));
        pairs.filter(|(user, used)| user != used).collect()
    }
}

fn room(module: &str) -> &str {
    module.split("::").next().unwrap()
}

fn row(module: &str) -> usize {
    let row = ROWS.iter().position(|rooms| rooms.contains(&room(module)));
    row.unwrap_or_else(|| panic!("{module} needs a place in ROWS and in docs/architecture.md"))
}

#[test]
fn no_import_points_up_or_sideways() {
    let source = Source::read();
    let mut uses = source.uses();
    assert!(uses.contains(&("engine::recovery", "disk::journal")), "re-exports are followed");
    uses.retain(|&(user, used)| room(user) != room(used) && row(used) <= row(user));
    assert_eq!(uses, BTreeSet::new());
}

#[test]
fn clients_never_see_a_servers_state() {
    let source = Source::read();
    let mut uses = source.uses();
    uses.retain(|&(user, used)| {
        CLIENT_ROOMS.contains(&room(user))
            && !OPEN_TO_CLIENTS.iter().any(|open| used.starts_with(open))
    });
    assert_eq!(uses, BTreeSet::new());
}

#[test]
fn no_modules_import_each_other() {
    let source = Source::read();
    let uses = source.uses();
    let leads = |from, to| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
        while let Some(module) = next.pop() {
            let onward = uses.iter().filter(|pair| pair.0 == module).map(|pair| pair.1);
            next.extend(onward.filter(|&used| seen.insert(used)));
        }
        seen.contains(to)
    };
    let in_cycles: Vec<_> = uses.iter().filter(|&&(user, used)| leads(used, user)).collect();
    assert!(in_cycles.is_empty(), "{in_cycles:?}");
}

#[test]
fn the_state_is_handed_its_time_randomness_and_files() {
    let source = Source::read();
    let mut looks: Vec<_> = source
        .mentions()
        .filter(|(_, path)| THE_REAL_WORLD.iter().any(|real| path.starts_with(real)))
        .collect();
    assert!(looks.iter().any(|(module, _)| *module == "world::files"), "the check sees std::fs");
    looks.retain(|(module, path)| {
        STATE_ROOMS.contains(&room(module)) && !path.starts_with(ONLY_AN_ERROR_TYPE)
    });
    assert_eq!(looks, []);
}

#[test]
fn no_case_is_declared_unreachable() {
    let Source(mut modules) = Source::read();
    modules.retain(|_, module| module.macros.contains("unreachable"));
    assert!(modules.is_empty(), "{:?}", modules.keys());
}
