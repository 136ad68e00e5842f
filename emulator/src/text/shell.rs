//! Words and lines for the user to paste into a shell.

use std::env;

use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(clippy::enum_variant_names, reason = "that is its name")]
pub(crate) enum Shell {
    Posix,
    Fish,
    PowerShell,
    Cmd,
}

impl Shell {
    /// The one that `LINARITE_SHELL` names, or else that we were most likely started from.
    pub(crate) fn of_user() -> Self {
        Self::guess(cfg!(windows), |name| env::var(name).ok())
    }

    fn guess(windows: bool, variable: impl Fn(&str) -> Option<String>) -> Self {
        let asked = variable("LINARITE_SHELL").unwrap_or_default();
        let mut all = [Self::Posix, Self::Fish, Self::PowerShell, Self::Cmd].into_iter();
        if let Some(shell) = all.find(|shell| shell.name().eq_ignore_ascii_case(&asked)) {
            return shell;
        }
        let has = |name| variable(name).is_some();
        if !windows {
            let fish = variable("SHELL").is_some_and(|path| path.ends_with("/fish"));
            match (has("PSModulePath"), fish) {
                (true, _) => Self::PowerShell,
                (_, true) => Self::Fish,
                _ => Self::Posix,
            }
        } else if has("MSYSTEM") {
            Self::Posix
        // `cmd` sets PROMPT, also when npm runs us through it from PowerShell.
        } else if has("PROMPT") && !has("npm_execpath") {
            Self::Cmd
        } else {
            Self::PowerShell
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Posix => "sh",
            Self::Fish => "fish",
            Self::PowerShell => "PowerShell",
            Self::Cmd => "cmd",
        }
    }

    /// The text as one argument, in quotes only if it needs them.
    pub(crate) fn word(self, text: &str) -> String {
        let backslash = matches!(self, Self::PowerShell | Self::Cmd);
        let plain = |c: char| c.is_alphanumeric() || "/._-:".contains(c) || backslash && c == '\\';
        if !text.is_empty() && text.chars().all(plain) { text.into() } else { self.quoted(text) }
    }

    fn quoted(self, text: &str) -> String {
        match self {
            Self::Posix => format!("'{}'", text.replace('\'', r"'\''")),
            Self::Fish => format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'")),
            // It takes typographic quotes for plain ones.
            Self::PowerShell => {
                let doubled = "'‘’‚‛".chars().fold(text.to_owned(), |text, quote| {
                    text.replace(quote, &format!("{quote}{quote}"))
                });
                format!("'{doubled}'")
            }
            // A last backslash would escape the quote.
            Self::Cmd => format!("\"{text}{}\"", if text.ends_with('\\') { "\\" } else { "" }),
        }
    }

    /// One line that sets these variables.
    pub(crate) fn set<'a>(self, variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
        let mut each = variables.into_iter().map(|(name, value)| match self {
            Self::Posix | Self::Fish => format!("export {name}={}", self.quoted(value)),
            Self::PowerShell => format!("$env:{name} = {}", self.quoted(value)),
            Self::Cmd => format!("set \"{name}={value}\""),
        });
        each.join(if self == Self::Cmd { " & " } else { "; " })
    }

    /// One line that removes these variables.
    pub(crate) fn unset<'a>(self, names: impl IntoIterator<Item = &'a str>) -> String {
        let mut names = names.into_iter();
        match self {
            Self::Posix => format!("unset {}", names.join(" ")),
            Self::Fish => format!("set --erase {}", names.join(" ")),
            Self::PowerShell => {
                let names = names.map(|name| format!("Env:{name}")).join(", ");
                format!("Remove-Item -ErrorAction Ignore {names}")
            }
            Self::Cmd => self.set(names.map(|name| (name, ""))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Shell::{self, Cmd, Fish, Posix, PowerShell};

    #[test]
    fn the_shell_is_told_from_its_variables() {
        for (windows, set, shell) in [
            (false, "SHELL=/bin/zsh", Posix),
            (false, "SHELL=/usr/bin/fish", Fish),
            (false, "SHELL=/bin/zsh PSModulePath=/opt", PowerShell),
            (true, "PSModulePath=C:", PowerShell),
            (true, "PSModulePath=C: PROMPT=$P$G", Cmd),
            (true, "PROMPT=$P$G npm_execpath=npm-cli.js", PowerShell),
            (true, "PROMPT=$P$G LINARITE_SHELL=powershell", PowerShell),
            (true, "PROMPT=$P$G MSYSTEM=MINGW64", Posix),
        ] {
            let variable = |name: &str| {
                set.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?[1..].to_owned()))
            };
            assert_eq!(Shell::guess(windows, variable), shell, "{set}");
        }
    }

    #[test]
    fn text_stays_one_word() {
        for (shell, text, word) in [
            (Posix, "./données/a-1", "./données/a-1"),
            (Posix, "it's $5", r"'it'\''s $5'"),
            (Posix, r"C:\data", r"'C:\data'"),
            (Fish, r"it's\", r"'it\'s\\'"),
            (PowerShell, r"C:\data", r"C:\data"),
            (PowerShell, "it's d’or $5", "'it''s d’’or $5'"),
            (Cmd, r"C:\a & b\", r#""C:\a & b\\""#),
        ] {
            assert_eq!(shell.word(text), word);
        }
    }

    #[test]
    fn variables_are_set_and_removed() {
        for (shell, set, unset) in [
            (Posix, "export A='x y'; export B='z'", "unset A B"),
            (Fish, "export A='x y'; export B='z'", "set --erase A B"),
            (
                PowerShell,
                "$env:A = 'x y'; $env:B = 'z'",
                "Remove-Item -ErrorAction Ignore Env:A, Env:B",
            ),
            (Cmd, r#"set "A=x y" & set "B=z""#, r#"set "A=" & set "B=""#),
        ] {
            assert_eq!(shell.set([("A", "x y"), ("B", "z")]), set);
            assert_eq!(shell.unset(["A", "B"]), unset);
        }
    }
}
