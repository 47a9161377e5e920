//! The clauses whose names start with `lang:`. A hint is ignored. One that would change results is carried out
//! or refused.

use std::sync::Arc;

use super::files::{self, FileOption};
use super::uses::similar;
use super::{Catalog, Derivation};
use crate::diagnostics::{Fault, Feature, Mistake, Report};
use crate::source::Span;
use crate::syntax::ast::{Clauses, Constant, Pragma};
use crate::types::Sort;
use crate::{PredicateId, Value};

/// Storage, locking, diagnostics, and what lasts beyond the one transaction. One that ends in `:` is a prefix.
const HINTS: [&str; 10] = [
    "compiler:",
    "disjoint",
    "lockingPolicy",
    "physical:capacity",
    "physical:keyOrder",
    "physical:lockingPolicy",
    "physical:partitioning",
    "pulse",
    "isPulse",
    "rank",
];

/// A pragma that has an effect.
pub struct Setting {
    pub subject: PredicateId,
    pub effect: Effect,
    pub span: Span,
}

pub enum Effect {
    Entity,
    Constructor,
    OneToOne,
    Default(Constant, Span),
    Derivation(Derivation),
    File(FileOption),
}

pub fn read<'a>(clauses: &Clauses<'a>, catalog: &Catalog<'a>, report: &mut Report) -> Vec<Setting> {
    let mut setting = |pragma: &Pragma<'a>| {
        let span = pragma.name.span;
        let effect = effect(pragma).unwrap_or_else(|fault| {
            report.add(fault);
            None
        })?;
        let Some(name) = pragma.subject else {
            report.add(Mistake::BadPragma("this pragma names no predicate").at(span));
            return None;
        };
        let subject = catalog.find(name);
        if subject.is_none() && !clauses.refused_words.contains(name.text) {
            let (predicate, similar) = (name.text.into(), similar(name.text, catalog));
            report.add(Mistake::Undefined { predicate, arity: 1, similar }.at(name.span));
        }
        Some(Setting { subject: subject?, effect, span })
    };
    clauses.pragmas.iter().filter_map(&mut setting).collect()
}

fn effect(pragma: &Pragma) -> Result<Option<Effect>, Fault> {
    let name = pragma.name.text.trim_start_matches("lang:");
    let value = pragma.value.as_ref().map(|(constant, _)| &constant.value);
    let wrong = |expected| {
        Mistake::PragmaValue(expected).at(pragma.value.as_ref().map_or(pragma.name.span, |&(_, span)| span))
    };
    let flag = || match value {
        None => Ok(true),
        Some(&Value::Boolean(flag)) => Ok(flag),
        Some(_) => Err(wrong("`true` or `false`")),
    };
    let text = || match value {
        Some(Value::String(text)) => Ok(Arc::clone(text)),
        _ => Err(wrong("a string")),
    };
    let unsupported = |name: String| Err(Mistake::Unsupported(Feature::Pragma(name)).at(pragma.name.span));
    Ok(Some(match name {
        _ if HINTS.iter().any(|hint| name == *hint || hint.ends_with(':') && name.starts_with(hint)) => {
            return Ok(None);
        }
        "entity" | "isEntity" | "constructor" | "skolem" | "oneToOne" | "physical:lineNumbers"
            if !flag()? =>
        {
            return Ok(None);
        }
        "entity" | "isEntity" => Effect::Entity,
        "constructor" | "skolem" => Effect::Constructor,
        "oneToOne" => Effect::OneToOne,
        "defaultValue" => {
            let (value, span) = pragma.value.clone().ok_or_else(|| wrong("a value"))?;
            Effect::Default(value, span)
        }
        "derivationType" => Effect::Derivation(match &*text()? {
            "Extensional" | "NotDerived" => Derivation::Extensional,
            "DerivedAndStored" => Derivation::Stored,
            "Derived" => Derivation::Expanded,
            _ => return Err(wrong(r#""Extensional", "DerivedAndStored" or "Derived""#)),
        }),
        "physical:storageModel" if text().is_ok_and(|model| &*model == "DelimitedFile") => {
            Effect::File(FileOption::NoOffsets)
        }
        "physical:storageModel" => return Ok(None),
        "physical:filePath" => Effect::File(FileOption::Path(text()?)),
        "physical:columnNames" => Effect::File(FileOption::ColumnNames(text()?)),
        "physical:hasColumnNames" => Effect::File(FileOption::HasColumnNames(flag()?)),
        "physical:delimiter" => match *text()?.as_bytes() {
            [byte] if !b"\"\r\n".contains(&byte) => Effect::File(FileOption::Delimiter(byte)),
            _ => return Err(wrong("one ASCII character, other than a quote or a line break")),
        },
        "physical:fileMode" => match &*text()? {
            mode @ ("import" | "export") => Effect::File(FileOption::Export(mode == "export")),
            "import_detailed" => return unsupported(format!("{} = \"import_detailed\"", pragma.name.text)),
            _ => return Err(wrong(r#""import" or "export""#)),
        },
        _ => return unsupported(pragma.name.text.into()),
    }))
}

/// Carries out the settings, once every predicate is defined.
pub fn apply<'a>(
    settings: &[Setting],
    clauses: &Clauses<'a>,
    catalog: &mut Catalog<'a>,
    report: &mut Report,
) {
    for &Setting { subject, ref effect, span } in settings {
        let entry = &mut catalog[subject];
        let value = entry.keys.filter(|keys| keys + 1 == entry.arity());
        match effect {
            _ if entry.definition.is_none() => {}
            Effect::Constructor => match (value, entry.columns.last().and_then(|column| column.sort)) {
                (Some(value), Some(Sort::Entity(_))) => entry.creates = Some(value),
                _ => report.add(Mistake::BadConstructor(entry.name.clone()).at(span)),
            },
            Effect::Default(..) if value.is_none() || entry.default.is_some() => {
                report.add(Mistake::BadDefault(entry.name.clone()).at(span));
            }
            Effect::Default(constant, span) => entry.default = Some((constant.clone(), *span)),
            Effect::Derivation(derivation) => entry.derivation = *derivation,
            Effect::Entity | Effect::OneToOne | Effect::File(_) => {}
        }
    }
    // Constructors and reference modes are one to one with no such pragma.
    for setting in settings.iter().filter(|setting| matches!(setting.effect, Effect::OneToOne)) {
        if catalog[setting.subject].creates.is_none() {
            report.add(Mistake::Unsupported(Feature::Pragma("lang:oneToOne".into())).at(setting.span));
        }
    }
    for rule in clauses.rules.iter().filter(|rule| !rule.inserts && !rule.body.is_empty()) {
        for head in
            rule.heads.iter().filter(|head| catalog[catalog.id(head)].derivation == Derivation::Extensional)
        {
            report.add(Mistake::Extensional(head.predicate.text.into()).at(head.span));
        }
    }
    catalog.files = files::collect(settings, clauses, catalog, report);
}
