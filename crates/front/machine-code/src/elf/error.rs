//! Why files could not be linked, or a function not be found.

use twinproof_budget::Stop;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("cannot load {file}: {problem}")]
    File { file: String, problem: String },
    #[error("{message}{}", help.as_ref().map(|help| format!("; {help}")).unwrap_or_default())]
    Symbol { message: String, help: Option<String> },
    #[error("loading stopped because {0}")]
    Stopped(#[from] Stop),
}

/// What is wrong with a file whose name the caller knows.
#[derive(Debug)]
pub(super) struct Problem(pub String);

impl Problem {
    pub fn damaged(what: impl std::fmt::Display) -> Self {
        Self(format!("it is cut short or damaged ({what})"))
    }

    pub fn of(self, file: &str) -> Error {
        Error::File { file: file.to_owned(), problem: self.0 }
    }
}

impl From<object::Error> for Problem {
    fn from(error: object::Error) -> Self {
        let mut text = error.to_string();
        if let Some(initial) = text.get_mut(..1) {
            initial.make_ascii_lowercase();
        }
        Self::damaged(text)
    }
}

/// Returns a [`Problem`] with a formatted text.
macro_rules! refuse {
    ($($text:tt)*) => {
        return Err($crate::elf::error::Problem(format!($($text)*)))
    };
}
pub(super) use refuse;
