#let report = json(bytes(sys.inputs.content))
#let (ink, muted, rule, wash, accent) = ("#1c2330", "#5b6472", "#dde1e7", "#f5f6f8", "#332288").map(rgb)

#set document(title: report.title)
#set text(font: ("Liberation Sans", "Arial", "Helvetica", "DejaVu Sans"), size: 9pt, fill: ink)
#set page(paper: "a4", margin: (x: 17mm, top: 16mm, bottom: 18mm), footer: context text(7pt, muted)[
  Made with posegauge #report.version. OKS and AP are COCO's; the error analysis follows Ronchi and
  Perona (ICCV 2017). #h(1fr) #counter(page).display()
])
#set block(spacing: 9pt)
#set par(spacing: 9pt, leading: 0.55em)
#show heading: own => block(
  above: 16pt, below: 9pt, sticky: true, width: 100%, inset: (top: 8pt), stroke: (top: 0.6pt + rule),
  text(12.5pt, own.body),
)

#let small(body) = text(7.8pt, muted, body)
#let picture(svg, ..size) = image(bytes(svg), format: "svg", ..size)
// Long file names may break after a separator.
#let breakable(name) = {
  show regex("[/_\\\\.-]"): mark => mark + sym.zws
  name
}

#let shown(own, last: false) = if own.type == "Text" {
  block(sticky: not last, own.text)
} else if own.type == "Tiles" {
  grid(columns: (1fr,) * calc.min(own.values.len(), 10), gutter: 3pt, ..own.values.pairs().enumerate().map(
    ((place, (name, value))) => block(width: 100%, inset: (y: 5pt), radius: 3pt, fill: if place == 0 { accent } else { wash }, {
      set text(fill: if place == 0 { white } else { ink })
      align(center, [#text(7.5pt, name) \ #text(11.5pt, weight: "bold", value)])
    }),
  ))
} else if own.type == "Points" and own.kind == "notes" {
  block(own.lines.map(small).join(linebreak()))
} else if own.type == "Points" {
  let (edge, fill) = if own.kind == "warnings" { (rgb("#b45309"), rgb("#fff7e8")) } else { (accent, wash) }
  block(width: 100%, inset: 7pt, fill: fill, stroke: (left: 2.5pt + edge), own.lines.map(line => par(spacing: 7pt, line)).join())
} else if own.type == "Table" {
  set text(8pt)
  block(breakable: own.rows.len() > 20, table(
    columns: range(own.header.len()).map(i => if i < own.left and (i > 0 or own.left == 1) { 1fr } else { auto }),
    align: (i, _) => if i < own.left { left } else { right },
    inset: (x: if own.header.len() > 8 { 4pt } else { 6pt }, y: 3.6pt),
    stroke: (_, row) => (bottom: if row == 0 { 0.6pt + ink } else { 0.4pt + rule }),
    table.header(..own.header.map(cell => strong(upper(cell.first()) + cell.clusters().slice(1).join()))),
    ..own.rows.flatten(),
  ))
} else if own.type == "Figure" {
  block(breakable: false, {
    block(below: 5pt, strong(own.title))
    // One scale for all charts, so that their lettering has one size.
    layout(room => {
      let natural = measure(picture(own.svg)).width
      picture(own.svg, width: calc.min(room.width, natural * 0.78))
    })
    block(above: 4pt, small(own.caption))
  })
} else if own.type == "Row" {
  let cells = own.items.map(item => grid.cell(colspan: if item.at("wide", default: false) { 2 } else { 1 }, breakable: false, shown(item)))
  grid(columns: (1fr, 1fr), column-gutter: 18pt, row-gutter: 12pt, ..cells)
} else if own.type == "Gallery" {
  block(breakable: false, above: 12pt, {
    block(below: 5pt, strong(own.title))
    grid(columns: (1fr,) * 4, column-gutter: 8pt, ..own.cases.map(case => {
      block(clip: true, radius: 2pt, below: 4pt, picture(case.svg, width: 100%))
      set par(leading: 0.45em)
      text(7pt, [#breakable(case.name) \ #text(muted, case.caption)])
    }))
  })
}

#text(17pt, weight: "bold", report.title)
#block(above: 7pt, small(report.subtitle))
#for (place, section) in report.sections.enumerate() {
  if place > 0 { heading(section.title) }
  for (at, own) in section.blocks.enumerate(start: 1) { shown(own, last: at == section.blocks.len()) }
}
