#pragma once

#include <string_view>

namespace warpdiff::html {

inline constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --ink: #1f2328; --faint: #59636e; --line: #d1d9e0; --paper: #fff; --panel: #f6f8fa;
  --bad: #cf222e; --bad-tint: #ffebe9; --good: #1a7f37; --good-tint: #dafbe1; --accent: #0969da; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6edf3; --faint: #9198a1; --line: #3d444d; --paper: #0d1117;
  --panel: #151b23; --bad: #f85149; --bad-tint: #3c1618; --good: #3fb950; --good-tint: #12261e; --accent: #4493f8; } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 1180px;
  margin: 0 auto; padding: 8px 24px 64px; overflow-wrap: anywhere; }
h1 { font-size: 24px; margin-bottom: 2px; } h2 { font-size: 19px; margin-top: 32px; }
h3 { font-size: 16px; margin: 0 0 6px; } h4 { font-size: 13px; color: var(--faint); margin: 14px 0 4px; }
p { margin: 6px 0; } a { color: var(--accent); text-decoration: none; } small, figcaption, .faint { color: var(--faint); }
code, pre, .code, .values { font: 12.5px/1.5 ui-monospace, monospace; }
pre { background: var(--panel); padding: 8px 10px; margin: 0; border-radius: 6px; white-space: pre-wrap; }
table { border-collapse: collapse; font-size: 13.5px; }
th { text-align: left; color: var(--faint); font-weight: 600; white-space: nowrap; }
th, td { padding: 3px 14px 3px 0; vertical-align: top; border-bottom: 1px solid var(--line); }
.bugs { width: 100%; } .bugs td:not(:last-child) { overflow-wrap: normal; }
.bugs td:is(:first-child, :nth-child(5), :nth-child(7)), .trials td:first-child { white-space: nowrap; }
.code { width: 100%; background: var(--panel); } .code td { border: 0; padding: 0 8px; white-space: pre-wrap; }
.code td:first-child { width: 1%; text-align: right; color: var(--faint); white-space: pre; user-select: none; }
.values td { padding: 1px 14px 1px 4px; }
.ran { background: var(--good-tint); } .missed, .wrong { background: var(--bad-tint); }
.missed td:first-child::before { content: "! "; color: var(--bad); }
.bad { color: var(--bad); font-weight: 600; } .good { color: var(--good); font-weight: 600; }
article { border: 1px solid var(--line); border-radius: 8px; padding: 14px 16px; margin: 14px 0; }
.verdict { border-left: 4px solid var(--accent); background: var(--panel); padding: 4px 12px; margin: 10px 0; }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(420px, 1fr)); gap: 0 28px; }
.charts { display: flex; flex-wrap: wrap; gap: 12px; } .chart { width: 420px; max-width: 100%; }
.chart text { font-size: 10px; fill: var(--faint); } .chart .title { font-size: 11px; font-weight: 600; }
.chart .grid { stroke: var(--line); }
.chart polyline { fill: none; stroke: var(--accent); stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; }
figure { margin: 6px 0; font-size: 12px; } .map { width: 100%; max-width: 520px; display: block; }
.map .right { fill: var(--line); } .map .wrong { fill: var(--bad); }
details { margin: 8px 0; } summary { cursor: pointer; }
)";

}  // namespace warpdiff::html
