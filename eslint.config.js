import js from "@eslint/js";

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error" } },
  // tsc knows the browser's globals.
  { files: ["server/dashboard/page/*.js"], rules: { "no-undef": "off" } },
];
