// The table of functions, and the callers and callees of the one that was picked.

/**
 * Joins the rows of a metric's `table` (with a base, differences) with those of its `baseTable`.
 * A row is some names and some values; each value becomes a figure, {now, change}.
 */
function readFigures(metric, numbersOf, nameCount, valueCount) {
  const joined = new Map();
  for (const table of [metric.table, metric.baseTable].filter(Boolean)) {
    rowsOf(numbersOf(table), nameCount + valueCount, (...numbers) => {
      const names = numbers.splice(0, nameCount);
      const key = names.join();
      if (!joined.has(key))
        joined.set(key, [...names, ...numbers.map(() => ({ now: 0, change: 0 }))]);
      numbers.forEach((value, index) => {
        const figure = joined.get(key)[nameCount + index];
        figure.now += value;
        if (table === metric.table) figure.change = value;
      });
    });
  }
  return [...joined.values()];
}

class Functions {
  constructor(data) {
    this.data = data;
    this.order = { column: 0, descending: true };
    this.marked = null;
    this.picked = null;
  }

  show(metric) {
    if (!metric.called !== !this.metric?.called) this.order = { column: 0, descending: true };
    this.metric = metric;
    this.rows = readFigures(metric, (table) => table.functions, 1, 2).map(([name, flat, cum]) => ({
      name,
      flat,
      cum,
    }));
    if (metric.called) this.addCalled(metric.called);

    this.drawTable();
    const stillThere = this.rows.some((row) => row.name === this.picked);
    this.pick(stillThere ? this.picked : (this.rows[0]?.name ?? null));
  }

  /** A function that calls none has no flat or cum, but was called. */
  addCalled(numbers) {
    const rows = new Map(this.rows.map((row) => [row.name, row]));
    const none = { now: 0, change: 0 };
    rowsOf(numbers, 2, (name, called) => {
      rows.set(name, { name, flat: none, cum: none, ...rows.get(name), called });
    });
    this.rows = [...rows.values()];
  }

  calledColumns() {
    const called = (row) => row.called ?? 0;
    if (!this.metric.called) return [];
    return [this.data.compared ? changeColumn("Δ called", called) : valueColumn("called", called)];
  }

  /** `marked` is true for each name to list, or null for all. */
  filter(marked) {
    this.marked = marked;
    this.drawTable();
  }

  figureColumns(title, figure, help) {
    const { unit, now } = this.metric;
    const value = valueColumn(title, (row) => figure(row).now, unit, help);
    if (!this.data.compared) return [value, shareColumn(`${title}%`, value.key, now)];
    return [changeColumn(`Δ ${title}`, (row) => figure(row).change, unit), value];
  }

  nameColumn(title) {
    return { title, key: (row) => this.data.names[row.name], className: "name" };
  }

  drawTable() {
    this.table = new Table(byId("functions"), {
      columns: [
        ...this.figureColumns("flat", (row) => row.flat, "Made or spent by the function itself"),
        ...this.figureColumns("cum", (row) => row.cum, "With everything that it calls"),
        ...this.calledColumns(),
        this.nameColumn("function"),
      ],
      rows: this.marked ? this.rows.filter((row) => this.marked[row.name]) : this.rows,
      order: this.order,
      empty: "No function to show.",
      isCurrent: (row) => row.name === this.picked,
      onPick: (row) => this.pick(row.name),
    });
  }

  pick(name) {
    const holder = byId("neighbours");
    this.picked = name;
    this.table.markCurrent();
    if (name === null) return holder.replaceChildren();
    holder.replaceChildren(
      element("h3", "", shorten(this.data.names[name], 600)),
      element("p", "muted", shorten(this.data.places[name], 300)),
    );
    this.drawEdges("callers", "called by", "No callers.", 1);
    this.drawEdges("callees", "calls", "No callees.", 0);
  }

  /** An edge is caller, callee, value; `end` says which of the two is the picked function. */
  drawEdges(id, title, empty, end) {
    const beside = ({ edges }) =>
      edges.filter((_, at) => edges[at - (at % 3) + end] === this.picked);
    const rows = readFigures(this.metric, beside, 2, 1).map((edge) => ({
      name: edge[1 - end],
      cum: edge[2],
    }));
    const node = Object.assign(byId("neighbours").appendChild(element("table")), { id });
    new Table(node, {
      columns: [...this.figureColumns("cum", (row) => row.cum), this.nameColumn(title)],
      rows,
      order: { column: 0, descending: true },
      empty,
      onPick: (row) => this.pick(row.name),
    });
  }
}
