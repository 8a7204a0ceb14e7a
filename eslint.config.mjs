import js from "@eslint/js";
import globals from "globals";

// Names and source text come from the profiled program, and must never be parsed as markup.
const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  js.configs.recommended,
  { rules: { "max-len": ["error", 100], eqeqeq: "error", "prefer-const": "error" } },
  {
    files: ["web/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-syntax": [
        "error",
        ...markupSinks.map((name) => ({
          selector: `Identifier[name=${name}]`,
          message: "Make text nodes, with element() of dom.js.",
        })),
        {
          selector: "ImportDefaultSpecifier, ImportNamespaceSpecifier, ExportDefaultDeclaration",
          message: "The modules are joined into one, so they can only share plain names.",
        },
      ],
    },
  },
  { ignores: ["web/**/*.js"], languageOptions: { globals: globals.node } },
];
