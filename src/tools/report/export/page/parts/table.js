// A table that draws its rows a batch at a time. Tab enters it once, and arrows move between rows.

import { formatValue } from "../format.js";
import { html, useState } from "../libraries.js";
import { go, state } from "../state.js";

/**
 * @typedef {object} Column
 * @property {string} id
 * @property {any} title
 * @property {string} [help]
 * @property {string} [className] With "number" it sorts largest first; "optional" may be left out.
 * @property {(row: any) => any} [value] What it sorts by.
 * @property {(row: any, tabIndex: number) => any} cell A link in it takes that tabIndex.
 */

/** @returns {Column} */
export const textColumn = (id, title, value, className = "") => ({
  id,
  title,
  value,
  cell: value,
  className,
});

/** Moves the focus among the links of a list, one to an item. Any other key keeps its meaning. */
export function moveAmongLinks(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
  const links = [...event.currentTarget.querySelectorAll("a")];
  const at = links.indexOf(event.target);
  const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key];
  if (at < 0 || !links[next]) return;
  event.preventDefault();
  links[next].focus();
}

function followRowLink(event) {
  const link = event.target.closest("tr")?.querySelector("a");
  if (!link || event.target.closest("a") || !getSelection().isCollapsed) return;
  link.focus({ preventScroll: true });
  link.click();
}

function sortedRows(rows, column, rising) {
  if (!column?.value) return rows;
  const keyed = rows.map((row) => [column.value(row) ?? -Infinity, row]);
  keyed.sort(([a], [b]) => (Number(a < b) - Number(a > b)) * (rising ? -1 : 1));
  return keyed.map(([, row]) => row);
}

function ColumnHeading({ column, sortable, order }) {
  const { id, title, help, className = "" } = column;
  const rising = order ? order === "descending" : !className.includes("number");
  const sort = () => go({ sort: rising ? `-${id}` : id });
  return html`
    <th scope="col" class=${className} title=${help} aria-sort=${order} data-column=${id}>
      ${
        sortable && column.value
          ? html`<button type="button" onClick=${sort}>${title}</button>`
          : title
      }
    </th>
  `;
}

/** Only a view's main table is `sortable`, since the state has one order. */
export function Table(props) {
  const { id, label, columns, rows, empty, sortable, isCurrent, batch = 100 } = props;
  const [shown, setShown] = useState(batch);
  if (rows.length === 0) return html`<p id=${id} class="muted">${empty}</p>`;

  const rising = state.sort.startsWith("-");
  const sorted = sortable && columns.find((column) => column.id === state.sort.slice(+rising));
  const listed = sortedRows(rows, sorted, rising).slice(0, shown);
  const current = isCurrent ? listed.findIndex(isCurrent) : -1;
  const heading = (column) => html`
    <${ColumnHeading}
      column=${column}
      sortable=${sortable}
      order=${column === sorted ? (rising ? "ascending" : "descending") : null}
    />
  `;
  const line = (row, index) => html`
    <tr aria-current=${index === current ? "true" : null}>
      ${columns.map(
        ({ className, cell }) =>
          html`<td class=${className}>${cell(row, index === Math.max(current, 0) ? 0 : -1)}</td>`,
      )}
    </tr>
  `;
  return html`
    <table id=${id} aria-label=${label}>
      <thead>
        <tr>
          ${columns.map(heading)}
        </tr>
      </thead>
      <tbody onKeyDown=${moveAmongLinks} onClick=${followRowLink}>
        ${listed.map(line)}
      </tbody>
    </table>
    <${ShowMore} left=${rows.length - shown} onClick=${() => setShown(shown * 4)} />
  `;
}

export const ShowMore = ({ left, onClick }) =>
  left > 0 &&
  html`
    <button type="button" class="show-more" onClick=${onClick}>
      Show more (${formatValue(left)} left)
    </button>
  `;
