// These turn an axis's values into pixels and ticks, and numbers into text.

const FAR = 1e5; // A point that is further outside than this many pixels is drawn there.
const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";

/** Return a function from a value to its pixel, which is 0 for the axis's low end. */
export function scale(axis, length, isUpward = false) {
  const stretch = axis.is_log ? Math.log10 : (value) => value;
  const low = stretch(axis.low);
  const high = stretch(axis.high);
  return (value) => {
    const share = (stretch(value) - low) / (high - low);
    const pixel = length * (isUpward ? 1 - share : share);
    return Math.max(-FAR, Math.min(FAR, pixel));
  };
}

/** Return at most so many round values on an axis, each with its text. */
export function ticks(axis, most) {
  if (axis.is_log) {
    const powers = roundValues(Math.log10(axis.low), Math.log10(axis.high), most, [1, 2, 3, 4, 6]);
    return powers.map((power) => ({ value: 10 ** power, text: powerOfTen(power) }));
  }
  const unit = 10 ** Math.floor(Math.log10((axis.high - axis.low) / most));
  const spacings = [1, 2, 5, 10].map((factor) => factor * unit);
  const values = roundValues(axis.low, axis.high, most, spacings);
  return values.map((value) => ({ value, text: withMinus(String(value)) }));
}

export function numberText(value, digits = 3) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  const isPlain = size === 0 || (size >= 1e-3 && size < 1e5);
  const text = isPlain
    ? String(Number(value.toPrecision(digits)))
    : value.toExponential(digits - 1);
  return withMinus(text.replace("e+", "e"));
}

function roundValues(low, high, most, spacings) {
  const spacing = spacings.find((gap) => (high - low) / gap <= most) ?? spacings.at(-1);
  const values = [];
  for (let k = Math.ceil(low / spacing - 1e-9); k <= high / spacing + 1e-9; k++) {
    values.push(Number((k * spacing).toPrecision(10)));
  }
  return values;
}

function powerOfTen(power) {
  if (Math.abs(power) <= 3) return String(Number(`1e${power}`));
  const digits = [...String(Math.abs(power))].map((digit) => SUPERSCRIPTS[digit]);
  return `10${power < 0 ? "⁻" : ""}${digits.join("")}`;
}

const withMinus = (text) => text.replaceAll("-", "−");
