import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.browser }, rules: { eqeqeq: "error", "prefer-const": "error", "no-shadow": "error" } },
  { files: ["analyze/tests/**"], languageOptions: { globals: globals.node } },
  {
    // The page's files are joined into one module by dropping their imports.
    files: ["analyze/page/**"],
    rules: {
      "no-restricted-syntax": [
        "error",
        { selector: "ImportDeclaration > :not(ImportSpecifier, Literal)", message: "Import by name." },
      ],
    },
  },
];
