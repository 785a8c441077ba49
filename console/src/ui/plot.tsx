import type { VNode } from "preact";

interface PlotProps {
  title: string;
  figure: string;
  period: string;
  /** Runs of points without a gap. `x` goes from 0 to 1. */
  runs: { x: number; y: number }[][];
  least: number;
}

export function Plot({ title, figure, period, runs, least }: PlotProps): VNode {
  const top = Math.max(least, ...runs.flat().map(({ y }) => y)) * 1.15;
  return (
    <figure class="card plot">
      <figcaption>
        {title} <b>{figure}</b>
      </figcaption>
      <svg
        role="img"
        aria-label={`${title} over the ${period}`}
        viewBox="0 0 1 100"
        preserveAspectRatio="none"
      >
        {runs.map((run, index) => {
          // A single point gets a width.
          const points =
            run.length > 1
              ? run
              : run.flatMap(({ x, y }) => [
                  { x: x - 0.004, y },
                  { x, y },
                ]);
          const line = points.map(({ x, y }) => `${x},${99 - (98 * y) / top}`).join(" ");
          return (
            <g key={index}>
              <polygon points={`${points[0]?.x ?? 0},100 ${line} ${points.at(-1)?.x ?? 0},100`} />
              <polyline points={line} />
            </g>
          );
        })}
      </svg>
    </figure>
  );
}
