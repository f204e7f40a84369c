import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["bin/", "libexec/", "dist/", "out/", "thothcheck-out/", ".cache/", "fixtures/typescript/"] },
  js.configs.recommended,
  { files: ["**/frontend/**", "internal/app/bind/find_page.js"], languageOptions: { globals: globals.browser } },
  { ignores: ["**/frontend/**"], languageOptions: { globals: globals.node } },
];
