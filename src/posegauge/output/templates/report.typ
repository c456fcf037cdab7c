#let report = json(bytes(sys.inputs.content))
#let (ink, muted, rule, wash, accent) = ("#1c2330", "#5b6472", "#dde1e7", "#f5f6f8", "#332288").map(rgb)

#set document(title: report.title)
#set text(font: ("Liberation Sans", "Arial", "Helvetica", "DejaVu Sans"), size: 9pt, fill: ink)
#set page(paper: "a4", margin: (x: 17mm, top: 16mm, bottom: 18mm), footer: context text(7pt, muted)[
  Made with posegauge #report.version. #h(1fr) #counter(page).display()
])
#set block(spacing: 9pt)
#set par(spacing: 9pt, leading: 0.55em)
#show heading: item => block(
  above: 16pt, below: 9pt, sticky: true, width: 100%, inset: (top: 8pt), stroke: (top: 0.6pt + rule),
  text(12.5pt, item.body),
)

#let small(body) = text(7.8pt, muted, body)
#let picture(svg, ..size) = image(bytes(svg), format: "svg", ..size)
// Long file names may break after a separator.
#let breakable(name) = {
  show regex("[/_\\\\.-]"): mark => mark + sym.zws
  name
}

#let marked(cell) = if type(cell) == str { cell } else {
  [#(if cell.mark == "best" { strong } else { emph })(cell.text)#cell.rest]
}

#let shown(item, half: false, first: false, last: false) = if item.type == "Text" {
  block(sticky: not last, item.text)
} else if item.type == "Tiles" {
  let abreast = if item.values.keys().any(name => name.len() > 10) { 5 } else { 10 }
  grid(columns: (1fr,) * calc.clamp(item.values.len(), 1, abreast), gutter: 3pt, ..item.values.pairs().enumerate().map(
    ((place, (name, value))) => block(width: 100%, inset: (y: 5pt), radius: 3pt, fill: if place == 0 { accent } else { wash }, {
      set text(fill: if place == 0 { white } else { ink })
      align(center, [#text(7.5pt, name) \ #text(11.5pt, weight: "bold", value)])
    }),
  ))
} else if item.type == "Lines" and item.kind == "notes" {
  block(item.lines.map(small).join(linebreak()))
} else if item.type == "Lines" {
  let (edge, fill) = if item.kind in ("warnings", "caveats") { (rgb("#b45309"), rgb("#fff7e8")) } else { (accent, wash) }
  set text(weight: if item.kind == "verdict" { "bold" } else { "regular" })
  block(breakable: item.lines.len() > 4, sticky: first and not last, width: 100%, inset: 7pt, fill: fill, stroke: (left: 2.5pt + edge), item.lines.map(line => par(spacing: 7pt, line)).join())
} else if item.type == "Table" {
  if item.title != "" { block(above: 12pt, below: 4pt, sticky: true, strong(item.title)) }
  set text(8pt)
  let long(i) = item.rows.any(row => type(row.at(i)) == str and row.at(i).len() > 30)
  let stretches(i) = if item.prose { i == item.header.len() - 1 } else { i == item.left - 1 or (0 < i and i < item.left and long(i)) }
  block(breakable: item.rows.len() > 20, table(
    columns: range(item.header.len()).map(i => if stretches(i) { 1fr } else { auto }),
    align: (i, _) => if i < item.left or (item.prose and i == item.header.len() - 1) { left } else { right },
    inset: (x: if item.header.len() > 8 { 4pt } else if half or item.prose or item.header.len() > 6 { 6pt } else { 11pt }, y: 3.6pt),
    stroke: (_, row) => (bottom: if row == 0 { 0.6pt + ink } else { 0.4pt + rule }),
    table.header(..item.header.map(cell => strong(cell.replace(regex("^[a-z]{2} ?[a-z]"), word => upper(word.text.first()) + word.text.slice(1))))),
    ..item.rows.flatten().map(marked),
  ))
} else if item.type == "Figure" {
  block(breakable: false, {
    block(below: 5pt, strong(item.title))
    // One scale for all charts, so that their lettering has one size.
    layout(room => {
      let natural = measure(picture(item.svg)).width
      picture(item.svg, width: calc.min(room.width, natural * 0.78))
    })
    block(above: 4pt, small(item.caption))
  })
} else if item.type == "Abreast" {
  let (cells, open) = ((), false)
  for one in item.items {
    let wide = one.at("wide", default: false)
    // A wide chart starts a row of its own.
    if wide and open { cells.push([]) }
    cells.push(grid.cell(colspan: if wide { 2 } else { 1 }, breakable: false, shown(one, half: true)))
    open = not (wide or open)
  }
  grid(columns: (1fr, 1fr), column-gutter: 18pt, row-gutter: 12pt, ..cells)
} else if item.type == "Gallery" {
  block(above: 12pt, {
    block(below: 5pt, sticky: true, strong(item.title))
    grid(columns: (1fr,) * 4, column-gutter: 8pt, row-gutter: 9pt, ..item.cases.map(case => grid.cell(breakable: false, {
      block(clip: true, radius: 2pt, below: 4pt, picture(case.svg, width: 100%))
      set par(leading: 0.45em)
      text(7pt, [#breakable(case.name) \ #text(muted, case.caption)])
    })))
  })
}

#text(17pt, weight: "bold", report.title)
#block(above: 7pt, small(report.subtitle))
#for (place, section) in report.sections.enumerate() {
  if place > 0 { heading(section.title) }
  for (at, item) in section.blocks.enumerate(start: 1) { shown(item, first: at == 1, last: at == section.blocks.len()) }
}
