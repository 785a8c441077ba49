import { digits } from "./measure.mjs";

const [width, left, right, top, step] = [720, 210, 110, 56, 30];

// An SVG picture: a bar for each median, and a line on to the 95th percentile.
export function chart(title, timings) {
  const rows = Object.entries(timings).sort(([, a], [, b]) => a - b);
  const scale = (width - left - right) / Math.max(...rows.map(([, { p95 }]) => p95));
  const x = (milliseconds) => Math.round(left + milliseconds * scale);
  const bars = rows.map(([name, { median, p95 }], index) => {
    const y = top + index * step;
    const colour = name.startsWith("Paddock") ? "#2f7d5b" : "#9aa0a6";
    return `<text x="${left - 10}" y="${y + 14}" text-anchor="end">${name}</text>
<path d="M${left} ${y + 9}H${x(median)}" stroke="${colour}" stroke-width="18"/>
<path d="M${x(median)} ${y + 9}H${x(p95)}m0 -5v10" stroke="#333" fill="none"/>
<text x="${x(p95) + 8}" y="${y + 14}">${digits(median)} ms</text>`;
  });
  const height = top + rows.length * step + 4;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" font-family="sans-serif" font-size="13" fill="#222">
<rect width="100%" height="100%" fill="#fff"/>
<text x="16" y="24" font-size="15" font-weight="bold">${title}</text>
<text x="16" y="42" fill="#666">Bars are medians, and lines reach to the 95th percentile.</text>
${bars.join("\n")}
</svg>
`;
}
