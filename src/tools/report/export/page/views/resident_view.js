// Resident memory by owner, and what would make it smaller: the figures of --rss.

import { formatValue, shorten } from "../format.js";
import { html } from "../libraries.js";
import { compared, data } from "../model/data.js";
import { Section } from "../parts/controls.js";
import { Value, barColumn, numberColumn, shareColumn } from "../parts/figures.js";
import { Finding } from "../parts/finding.js";
import { BesidePanel } from "../parts/function_panel.js";
import { Link } from "../parts/links.js";
import { Table, textColumn } from "../parts/table.js";

const RESIDENT_PARTS = {
  live: "live blocks",
  overhead: "headers and rounding",
  pinned: "free, on pages pinned by live blocks",
  kept: "free pages that the allocator keeps",
  mapped: "mapped directly",
  files: "files, module data and stacks",
  other: "other",
};
const RESIDENT_ASIDES = {
  untouched: "more of the live blocks is not resident: never touched, or in swap.",
  unrecorded: "of other is the allocator's: blocks that were not recorded, or free.",
  lazyFree: "the kernel may take back (MADV_FREE).",
  huge: "is in huge pages.",
  swap: "more is in swap.",
};

const residentParts = (resident) =>
  Object.entries(RESIDENT_PARTS).map(([part, title]) => ({
    title,
    bytes: resident[part],
    estimated: part === "overhead" && !resident.knowsRounding,
  }));

const residentBytes = (bytes, estimated = false) =>
  html`<${Value} value=${bytes} unit="bytes" signed=${compared} estimated=${estimated} />`;

function ResidentOwners({ id, title, owners, hasLive = false }) {
  const options = { unit: "bytes", signed: compared };
  const name = (owner, tabIndex) => html`
    <div class="named">
      <${Link} to=${{ function: owner.name }} class="function" tabindex=${tabIndex}>
        ${shorten(owner.name, 200)}
      <//>
      <span class="place" title=${owner.callers}>${owner.callers && `< ${owner.callers}`}</span>
    </div>
  `;
  const columns = [
    numberColumn("bytes", hasLive ? "pinned" : "resident", (owner) => owner.bytes, options),
    ...(hasLive ? [numberColumn("live", "by live bytes", (owner) => owner.live, options)] : []),
    { id: "name", title: "function", className: "name", cell: name },
  ];
  const rows = owners.filter(({ bytes }) => bytes !== 0);
  if (rows.length === 0) return null;
  return html`
    <${Section} id=${`${id}-section`} title=${title}>
      <${Table} id=${id} label=${title} columns=${columns} rows=${rows} batch=${5} />
    <//>
  `;
}

function Resident({ selection }) {
  const { resident } = selection.slice;
  if (!resident) return html`<p class="muted">This process has no snapshot.</p>`;
  const { pinners, mappers } = resident;
  const own = resident.total - resident.trapprof;
  const rows = residentParts(resident);
  const bytes = (row) => row.bytes;
  const columns = [
    {
      ...numberColumn("bytes", compared ? "Δ bytes" : "bytes", bytes),
      cell: (row) => residentBytes(row.bytes, row.estimated),
    },
    ...(compared ? [] : [shareColumn("share", "%", bytes, own)]),
    textColumn("name", "owner", (row) => row.title, "prose"),
    barColumn(rows, bytes, compared),
  ];
  const remarks = [
    ...Object.entries(RESIDENT_ASIDES).map(
      ([field, text]) =>
        resident[field] !== 0 && `${formatValue(resident[field], "bytes")} ${text}`,
    ),
    !resident.hasLedger &&
      "Without --scan or --mmap, direct mappings count as other, or as the allocator's.",
  ];
  return html`
    <${BesidePanel} selection=${selection} canFilter=${false}>
      <${Section} id="by-owner" title="Resident memory">
        <p id="resident-total">
          The program's RSS is <b>${residentBytes(own)}</b>. With trapprof's${" "}
          ${residentBytes(resident.trapprof)}, the kernel counts ${residentBytes(resident.total)}.
        </p>
        <${Table} id="resident" label="Resident memory" columns=${columns} rows=${rows} />
        ${resident.advice.map((text) => html`<p class="advice">${text}</p>`)}
        <p class="muted">${remarks.filter(Boolean).join(" ")}</p>
      <//>
      <${ResidentOwners} id="pinners" title="What pins free pages" owners=${pinners} hasLive />
      <${ResidentOwners} id="mappers" title="Who mapped memory" owners=${mappers} />
    <//>
  `;
}

export function ResidentFinding({ selection }) {
  const { resident } = selection.slice;
  if (!resident) return null;
  const lines = residentParts(resident)
    .sort((a, b) => Math.abs(b.bytes) - Math.abs(a.bytes))
    .map(({ title, bytes, estimated }) => ({
      figure: residentBytes(bytes, estimated),
      label: html`<span>${title}</span>`,
    }));
  return html`
    <${Finding}
      name="resident"
      title="Resident memory"
      to=${{ view: "resident" }}
      figure=${residentBytes(resident.total - resident.trapprof)}
      remark=${resident.advice[0] ?? "The whole process's, without trapprof's own."}
      lines=${lines}
    />
  `;
}

export const residentView = {
  name: "resident",
  title: "Resident",
  // It is a process's, and the same in each of its heaps.
  suits: (series) => series === data.series.find(({ slices }) => "resident" in slices[0]),
  suitsMetric: ({ name }) => name === "reachable", // its caveats name the snapshot
  controls: ["series", "process"],
  Body: Resident,
};
