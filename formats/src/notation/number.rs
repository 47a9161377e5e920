//! Numbers with a decimal comma, or with their thousands set apart.

/// What sets thousands apart, besides the sign that is not the decimal mark.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The number with a decimal point and nothing between its digits. Thousands must be set apart all alike, in threes.
pub(super) fn plain(text: &str, decimal_comma: bool) -> Option<String> {
    let (mark, other) = if decimal_comma { (',', '.') } else { ('.', ',') };
    let (sign, unsigned) = match text.strip_prefix(['-', '−']) {
        Some(unsigned) => ("-", unsigned),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) =
        mantissa.split_once(mark).filter(|_| !mantissa.ends_with(',')).unwrap_or((mantissa, ""));
    let digits = match whole.chars().find(|it| !it.is_ascii_digit()) {
        None => whole.to_owned(),
        // Two numbers with a space between them must not pass for one, where nothing else suggests this notation.
        Some(' ') if !decimal_comma && fraction.is_empty() => return None,
        Some(spacer) if spacer == other || SPACERS.contains(&spacer) => {
            let (first, rest) = whole.split_once(spacer)?;
            let in_threes =
                (1..=3).contains(&first.len()) && rest.split(spacer).all(|group| group.len() == 3);
            (in_threes && !first.starts_with('0')).then(|| whole.replace(spacer, ""))?
        }
        Some(_) => return None,
    };
    let is_digits = digits.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    let point = if fraction.is_empty() { "" } else { "." };
    (is_digits && digits.len() + fraction.len() > 0)
        .then(|| format!("{sign}{digits}{point}{fraction}{exponent}"))
}
