import { WebSocketServer } from 'ws';

const [host, port] = process.argv.slice(2);

new WebSocketServer({ host, port: Number(port) }, () => console.log('ready')).on('connection', (socket) => {
  socket.on('message', (message) => socket.send(message));
});
