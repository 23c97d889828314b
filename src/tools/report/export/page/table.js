// A table that sorts by any column, and draws its rows a batch at a time.

const TABLE_BATCH = 100;

/**
 * A column has a `title`, a `key` that gives a row's sort value, and optionally a `className` and
 * a `fill(cell, value, row)`. `order` is {column, descending}, and is updated in place.
 */
class Table {
  constructor(node, { columns, rows, order, empty, onPick, isCurrent }) {
    Object.assign(this, { node, columns, rows, order, empty, onPick, isCurrent });
    this.shown = TABLE_BATCH;
    this.draw();
  }

  draw() {
    const { key } = this.columns[this.order.column];
    const compare = this.order.descending ? d3.descending : d3.ascending;
    const sorted = [...this.rows].sort((a, b) => compare(key(a), key(b)));
    this.node.replaceChildren();
    this.lines = new Map();
    if (sorted.length === 0) return this.footer(element("span", "muted", this.empty));
    this.node
      .createTHead()
      .insertRow()
      .append(...this.columns.map((c, i) => this.heading(c, i)));
    this.lines = new Map(sorted.slice(0, this.shown).map((row) => [row, this.line(row)]));
    const body = this.node.createTBody();
    for (const line of this.lines.values()) body.append(line);
    this.markCurrent();

    if (sorted.length > this.shown) this.footer(this.moreButton(sorted.length - this.shown));
  }

  markCurrent() {
    if (!this.isCurrent) return;
    for (const [row, line] of this.lines) line.ariaCurrent = String(this.isCurrent(row));
  }

  heading(column, index) {
    const numeric = column.className?.includes("number") ?? false;
    const cell = element("th", column.className);
    const button = cell.appendChild(element("button", "", column.title));
    const current = index === this.order.column;
    if (column.help) button.title = column.help;
    if (current) cell.ariaSort = this.order.descending ? "descending" : "ascending";
    button.onclick = () => {
      this.order.descending = current ? !this.order.descending : numeric;
      this.order.column = index;
      this.draw();
      this.node.querySelectorAll("th button")[index].focus();
    };
    return cell;
  }

  line(row) {
    const line = element("tr");
    for (const { className, key, fill = fillText } of this.columns) {
      fill(line.appendChild(element("td", className)), key(row), row);
    }
    if (!this.onPick) return line;
    line.tabIndex = 0;
    line.onclick = () => this.onPick(row);
    line.onkeydown = (event) => event.key === "Enter" && this.onPick(row);
    return line;
  }

  moreButton(remaining) {
    const button = element("button", "", `Show more (${formatValue(remaining)} left)`);
    button.onclick = () => {
      this.shown *= 4;
      this.draw();
    };
    return button;
  }

  footer(content) {
    const cell = this.node.createTFoot().insertRow().insertCell();
    cell.colSpan = this.columns.length;
    cell.append(content);
  }
}

function fillText(cell, text) {
  cell.textContent = shorten(text, 200);
  cell.title = shorten(text, 2000);
}

function valueColumn(title, key, unit, help) {
  const fill = (cell, value) => (cell.textContent = formatValue(value, unit));
  return { title, key, help, fill, className: "number" };
}

function shareColumn(title, key, total) {
  const fill = (cell, value) => {
    cell.textContent = formatShare(value, total);
    cell.style.setProperty("--share", formatShare(Math.abs(value), total));
  };
  return { title, key, fill, className: "number share" };
}

/** Sorts by the size of the change, whichever way it went. */
function changeColumn(title, change, unit) {
  const fill = (cell, _, row) => {
    cell.textContent = formatChange(change(row), unit);
    cell.className = `number ${changeClass(change(row))}`;
  };
  return { title, key: (row) => Math.abs(change(row)), fill, className: "number" };
}
