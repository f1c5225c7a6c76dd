const assert = require('node:assert');
const { execFileSync } = require('node:child_process');

assert.match(process.execPath, /\.nvm/);
assert.match(process.env.npm_execpath, /\.nvm/);
console.log('the right node said', execFileSync('node', ['-p', '"hello"'], { encoding: 'utf8' }));
