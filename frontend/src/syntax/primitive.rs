//! The spellings of the primitive types.

use super::ast::{Name, Primitive};
use super::tree::Node;
use crate::Type;
use crate::diagnostics::{Fault, Feature, Mistake};

const FAMILIES: [(&str, Type, &[&str]); 7] = [
    ("int", Type::Int, &["8", "16", "32", "64", "128"]),
    ("uint", Type::Int, &["8", "16", "32", "64"]),
    ("float", Type::Float, &["32", "64"]),
    ("decimal", Type::Decimal, &["64", "128"]),
    ("string", Type::String, &[]),
    ("boolean", Type::Boolean, &[]),
    ("datetime", Type::Datetime, &[]),
];

/// Splits the name of a primitive type into its family and its width, which may be empty.
fn spelling(name: &str) -> Option<(&'static str, Type, &str)> {
    FAMILIES.into_iter().find_map(|(family, ty, widths)| {
        let width = name.strip_prefix(family)?;
        (width.is_empty() || widths.contains(&width)).then_some((family, ty, width))
    })
}

/// The type that `name` stands for in the name of a built-in.
pub fn prefix(name: &str) -> Option<Type> {
    spelling(name).filter(|_| name != "int128").map(|(_, ty, _)| ty)
}

/// Whether `name` starts like a built-in.
pub fn is_reserved(name: &str) -> bool {
    name.split_once(':').is_some_and(|(prefix, _)| spelling(prefix).is_some())
}

/// The type that `name` or `name[keys]` spells, if it spells one.
pub fn primitive(name: Name, keys: Option<&[Node]>) -> Result<Option<Primitive>, Fault> {
    let Some((family, ty, suffix)) = spelling(name.text) else { return Ok(None) };
    let width = match keys {
        None => suffix,
        Some([width])
            if suffix.is_empty() && spelling(&format!("{family}{}", width.text().trim_end())).is_some() =>
        {
            width.text().trim_end()
        }
        Some(_) => return Err(Mistake::UnknownWidth(ty).at(name.span)),
    };
    let range = match (family, width) {
        ("int", "8") => Some(i8::MIN.into()..=i8::MAX.into()),
        ("int", "16") => Some(i16::MIN.into()..=i16::MAX.into()),
        ("int", "32") => Some(i32::MIN.into()..=i32::MAX.into()),
        ("int", "128") => return Err(Mistake::Unsupported(Feature::Int128).at(name.span)),
        ("uint", "8") => Some(0..=u8::MAX.into()),
        ("uint", "16") => Some(0..=u16::MAX.into()),
        ("uint", "32") => Some(0..=u32::MAX.into()),
        ("uint", _) => Some(0..=i64::MAX),
        _ => None,
    };
    Ok(Some(Primitive { ty, range }))
}
