'use strict';

// What a test suite finds around it in jail. These tests are skipped outside.
const assert = require('node:assert');
const fs = require('node:fs');
const os = require('node:os');
const test = require('node:test');

const inJail = { skip: process.env.JAIL !== '1' };

test('the project is writable', inJail, () => {
  fs.rmdirSync(fs.mkdtempSync('scratch-'));
});

test('the system is not', inJail, () => {
  assert.throws(() => fs.accessSync('/usr', fs.constants.W_OK), { code: /EROFS|EACCES/ });
});

test('the only network is a loopback', inJail, () => {
  assert.deepEqual(Object.keys(os.networkInterfaces()), ['lo']);
});

test('no other process is in sight', inJail, () => {
  assert.ok(fs.readdirSync('/proc').filter(Number).length < 10);
});
